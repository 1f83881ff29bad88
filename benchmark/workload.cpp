#include "benchmark/workload.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "validation/withholding.h"

namespace assay {
namespace {

bool same_bytes(const Tensor& one, const Tensor& other) {
  return one.bytes().empty() ||
         std::memcmp(one.bytes().data(), other.bytes().data(), one.bytes().size()) == 0;
}

Verdict failure_in(std::string_view circumstance, Verdict verdict) {
  verdict.message.insert(0, circumstance);
  verdict.evidence.reset();
  return verdict;
}

}  // namespace

void Workload::use(const Contract& contract) {
  if (pools_ && contract == contract_) return;
  last_passed_.reset();
  const bool keeps_inputs = pools_ && withhold_alike(contract, contract_);
  contract_ = contract;
  if (keeps_inputs) {
    Expectation earlier = std::move(*expectation_);
    expectation_.emplace(std::move(earlier), contract);
    return;
  }
  pools_.reset();
  expectation_.emplace(fitted_, contract, seed_);
  pools_.emplace(fitted_, contract, seed_, expectation_->inputs());
}

const InputPools& Workload::pools(const Contract& contract) {
  use(contract);
  return *pools_;
}

Verdict Workload::judge_checked(std::vector<Tensor> outputs) {
  if (last_passed_ && std::ranges::equal(last_passed_->outputs, outputs, same_bytes)) {
    return last_passed_->verdict;
  }
  Verdict verdict = expectation_->judge(outputs);
  if (verdict.status == Status::pass) last_passed_ = Judged{std::move(outputs), verdict};
  return verdict;
}

Verdict Workload::judge_quickest(const TimedOutputs& outputs) const {
  Case sampled = fitted_;
  for (size_t input = 0; input < sampled.values.size(); ++input) {
    const uint64_t offset = outputs.quickest_offsets.at(input);
    sampled.values[input] = {std::make_shared<Tensor>(pools_->input_at(input, offset))};
  }
  sampled.expect.clear();
  return Expectation(sampled, contract_, seed_).judge(outputs.quickest);
}

Verdict Workload::judge(const Contract& contract, TimedOutputs outputs) {
  use(contract);
  std::optional<Verdict> worst;
  for (std::vector<Tensor>& checked : outputs.checked) {
    Verdict verdict = judge_checked(std::move(checked));
    if (verdict.status != Status::pass) {
      return failure_in(worst ? "in some of its runs: " : "", std::move(verdict));
    }
    if (!worst || verdict.error_ratio > worst->error_ratio) worst = std::move(verdict);
  }
  if (!outputs.quickest.empty()) {
    Verdict verdict = judge_quickest(outputs);
    if (verdict.status != Status::pass) {
      return failure_in("in a timed run, on new inputs: ", std::move(verdict));
    }
  }
  return worst.value();
}

}  // namespace assay
