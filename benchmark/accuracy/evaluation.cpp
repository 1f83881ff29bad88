#include "benchmark/accuracy/evaluation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "validation/sample.h"

namespace assay {
namespace {

// The inputs or the outputs of each run.
using Runs = std::vector<std::vector<Tensor>>;

// One tensor of each run, end to end, up to that size.
Tensor joined(const Runs& runs, size_t tensor, size_t size) {
  TensorType type = runs.front()[tensor].type();
  type.shape = {static_cast<int64_t>(size)};
  Tensor whole(std::move(type));
  std::span<std::byte> rest = whole.bytes();
  for (const std::vector<Tensor>& run : runs) {
    const size_t bytes = std::min(rest.size(), run[tensor].bytes().size());
    std::memcpy(rest.data(), run[tensor].bytes().data(), bytes);
    rest = rest.subspan(bytes);
  }
  return whole;
}

// A quick look, so that the f32 outputs that hold none need no second run.
bool may_hold_poison(const Tensor& outputs) {
  if (outputs.dtype() != DType::f32) return true;
  const CanaryBits canary = info_of(DType::f32).canary;
  const std::span<const std::byte> bytes = outputs.bytes();
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint32_t)) {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    const uint64_t unsalted = bits & ~(canary.sign | canary.salt_mask);
    if (unsalted == canary.nan || unsalted == canary.finite) return true;
  }
  return false;
}

// Some of the operands' elements.
struct Part {
  size_t first;
  size_t size;
};

class Evaluator {
 public:
  Evaluator(const Task& task, const Case& fitted, const Operands& operands, WorkerClient& worker)
      : task_(task),
        case_(fitted),
        operands_(operands),
        size_(operands[0].size()),
        worker_(worker) {
    for (const TensorType& type : fitted.signature.inputs) orders_.emplace_back(type);
  }

  Evaluation evaluate() {
    const Runs inputs = inputs_of({0, size_});
    const bool takes_nan = (task_.kernel_info().traits & ASSAY_FINITE_ONLY) == 0;
    Evaluation evaluation{.outputs = outputs_of(inputs, takes_nan)};
    if (may_hold_poison(evaluation.outputs)) {
      require_written(evaluation.outputs, outputs_of(inputs, !takes_nan));
    }
    for (size_t input = 0; input < operands_.size(); ++input) {
      evaluation.inputs.push_back(joined(inputs, input, size_));
    }
    return evaluation;
  }

 private:
  Runs inputs_of(Part part) const {
    const auto length = static_cast<size_t>(case_.signature.inputs[0].size());
    Runs runs;
    for (size_t done = 0; done < part.size; done += length) {
      std::vector<Tensor>& inputs = runs.emplace_back();
      for (size_t input = 0; input < operands_.size(); ++input) {
        orders_[input].write(operands_[input].subspan(part.first + done, part.size - done),
                             inputs.emplace_back(case_.signature.inputs[input]));
      }
    }
    return runs;
  }

  Outcome run(const Runs& inputs, bool nan_poison) {
    Job job{.kernel = task_.kernel,
            .test_case = &case_,
            .sessions = {Session{}},
            .threads = task_.settings->threads,
            .tuning = task_.tuning,
            .timeout_seconds = task_.settings->timeout_seconds};
    for (size_t set = 0; set < inputs.size(); ++set) {
      job.data_sets.emplace_back(inputs[set]);
      job.sessions[0].runs.push_back(
          {.data_set = static_cast<int>(set), .nan_canaries = nan_poison});
    }
    return worker_.run(job);
  }

  Tensor outputs_of(const Runs& inputs, bool nan_poison) {
    const Outcome outcome = run(inputs, nan_poison);
    if (outcome.status != Status::pass) fail(outcome);
    return joined(outcome.outputs, 0, size_);
  }

  // Each hang would cost a timeout, so only other faults are narrowed down.
  Part culprits_of(Status status) {
    const auto fails = [&](Part part) {
      return run(inputs_of(part), /*nan_poison=*/true).status == status;
    };
    Part part{0, size_};
    while (part.size > 1 && status != Status::timeout && !interrupted()) {
      const Part lower{part.first, part.size / 2};
      const Part upper{part.first + lower.size, part.size - lower.size};
      if (fails(lower)) {
        part = lower;
      } else if (fails(upper)) {
        part = upper;
      } else {
        break;
      }
    }
    return part;
  }

  // "a = 1, b = 2"
  std::string inputs_text(size_t element) const {
    std::vector<std::string> parts;
    for (size_t input = 0; input < operands_.size(); ++input) {
      const auto value = static_cast<float>(orders_[input].value(operands_[input][element]));
      parts.push_back(fmt::format("{} = {}", input_name(*case_.op, input), value));
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

  [[noreturn]] void fail(const Outcome& outcome) {
    if (outcome.backend_lost) throw BackendLost({outcome.status, outcome.message});
    if (outcome.status == Status::unsupported) {
      throw WorkerFault(Status::fail,
                        "it declined a case that it had accepted: " + outcome.message);
    }
    const Part culprits = culprits_of(outcome.status);
    std::string where = inputs_text(culprits.first);
    if (culprits.size > 1) {
      where = fmt::format("inputs from {} to {}", where,
                          inputs_text(culprits.first + culprits.size - 1));
    }
    throw WorkerFault(outcome.status, fmt::format("on {}: {}", where, outcome.message));
  }

  // A result may look like one poison by chance, but not like each run's own.
  void require_written(const Tensor& one, const Tensor& other) const {
    const int64_t length = case_.signature.outputs[0].size();
    for (int64_t i = 0; i < one.size(); ++i) {
      if (one.integer(i) == other.integer(i)) continue;
      if (!holds_poison(one, i) || !holds_poison(other, i)) continue;
      throw WorkerFault(Status::fail,
                        fmt::format("element {} of an output of {} was not written, for {}",
                                    i % length, length, inputs_text(i)));
    }
  }

  const Task& task_;
  const Case& case_;
  const Operands& operands_;
  size_t size_;
  WorkerClient& worker_;
  std::vector<InputOrder> orders_;
};

}  // namespace

Evaluation evaluate(const Task& task, const Case& fitted, const Operands& operands,
                    WorkerClient& worker) {
  if (interrupted()) throw WorkerFault(Status::crash, "interrupted");
  return Evaluator(task, fitted, operands, worker).evaluate();
}

int64_t batch_size(const Case& fitted) {
  constexpr int64_t usual_elements = 65536;
  constexpr int64_t most_runs = 2048;
  const int64_t length = fitted.signature.inputs[0].size();
  return length * std::clamp<int64_t>(usual_elements / length, 1, most_runs);
}

}  // namespace assay
