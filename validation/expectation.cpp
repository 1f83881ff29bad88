#include "validation/expectation.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "framework/contract/activation_rules.h"
#include "framework/op/block.h"
#include "framework/support/text.h"
#include "validation/comparison.h"
#include "validation/operand_readings.h"
#include "validation/vacuity.h"
#include "validation/withholding.h"

namespace assay {
namespace {

// Empty if no input holds a subnormal.
std::vector<Tensor> with_subnormals_flushed(const std::vector<Tensor>& inputs) {
  std::vector<Tensor> flushed;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (!is_float(inputs[input].dtype())) continue;
    const double min_normal = float_format(inputs[input].dtype()).min_normal;
    for (int64_t i = 0; i < inputs[input].size(); ++i) {
      const double value = inputs[input].stored(i);
      if (value == 0 || !(std::abs(value) < min_normal)) continue;
      if (flushed.empty()) flushed = inputs;
      flushed[input].set_stored(i, std::copysign(0.0, value));
    }
  }
  return flushed;
}

bool has_zero_mean_inputs(const Case& test_case) {
  const bool has_zero_mean = test_case.fill == Fill::uniform || test_case.fill == Fill::wide;
  return has_zero_mean && !has_given_values(test_case);
}

uint64_t hash_of(std::span<const Tensor> tensors) {
  uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    const std::span<const std::byte> bytes = tensor.bytes();
    hash = stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, hash);
  }
  return hash;
}

bool differ_at(const Tensor& first, const Tensor& second, int64_t index, bool deterministic) {
  const double one = first.stored(index);
  const double other = second.stored(index);
  if (one == other || (std::isnan(one) && std::isnan(other))) return false;
  return deterministic || (holds_poison(first, index) && holds_poison(second, index));
}

Tolerance tolerance_under(const Contract& contract, const Case& fitted,
                          const Arithmetic& arithmetic) {
  const DType dtype = case_dtype(fitted);
  return {.slack = contract.slack,
          .requantizes = fitted.op->requantizes,
          .narrow_accumulator = arithmetic.format.unit > f32_unit,
          .ulps = contract.limit("ulp", dtype),
          .absolute = contract.limit("abs", dtype)};
}

// A dtype that holds the values of both operands, near enough to tell which cuts change them.
DType widest_operand(const Case& fitted) {
  const std::vector<TensorType>& inputs = fitted.signature.inputs;
  const bool is_mixed = is_float(inputs[0].dtype) && inputs[1].dtype != inputs[0].dtype;
  return is_mixed ? DType::f32 : case_dtype(fitted);
}

std::vector<ActivationRule> rules_for(const Case& fitted, const Contract& contract) {
  if (!fitted.op->contract_words.activations || !is_float(case_dtype(fitted))) return {};
  return activation_rules(contract);
}

}  // namespace

Expectation::Expectation(const Case& fitted, const Contract& contract, uint64_t seed, int draw)
    : case_(fitted),
      seed_(fitted.seed.value_or(seed) + draw),
      arithmetic_(arithmetic_under(contract, fitted)),
      inputs_(make_inputs(fitted, seed, draw)) {
  hold_to(contract);
  withhold_values(fitted, contract, seed, draw, inputs_);
}

Expectation::Expectation(Expectation&& earlier, const Contract& contract)
    : case_(earlier.case_),
      seed_(earlier.seed_),
      arithmetic_(arithmetic_under(contract, case_)),
      inputs_(std::move(earlier.inputs_)) {
  hold_to(contract);
}

void Expectation::hold_to(const Contract& contract) {
  tolerance_ = tolerance_under(contract, case_, arithmetic_);
  tolerance_.statistical = has_zero_mean_inputs(case_);
  if (case_.op->contract_words.operands == OperandCuts::replayed) {
    operand_formats_ = operand_formats(contract, widest_operand(case_));
  }
  activation_rules_ = rules_for(case_, contract);
}

Expectation::Expectation(const Case& fitted, const Contract& contract,
                         std::vector<Tensor> turn_inputs)
    : case_(fitted),
      seed_(0),
      arithmetic_(arithmetic_under(contract, fitted)),
      inputs_(std::move(turn_inputs)) {
  arithmetic_.sparse = true;
  tolerance_ = tolerance_under(contract, fitted, arithmetic_);
  // The weights have random signs, and Winograd's worst case is far off even for a few terms.
  tolerance_.statistical = arithmetic_.shortcuts.winograd_side > 0;
  if (fitted.op->contract_words.operands == OperandCuts::replayed && !contract.domains.empty()) {
    operand_formats_ = operand_formats(contract, widest_operand(fitted));  // its limits may be cut
  }
  activation_rules_ = rules_for(fitted, contract);
}

Call Expectation::call_beside(std::span<const Tensor> actual) const {
  return {inputs_, case_.signature.params, case_.signature.outputs, arithmetic_,
          case_.op->follows_decisions ? actual : std::span<const Tensor>()};
}

std::shared_ptr<Answers> Expectation::answers_beside(std::span<const Tensor> actual) {
  if (answers_) return answers_;
  auto answers = std::make_shared<Answers>(case_, call_beside(actual),
                                           [&] { return sample_of(case_, actual, seed_); });
  if (!answers->sampled() && !case_.op->follows_decisions) answers_ = answers;
  return answers;
}

Verdict Expectation::judge_uncut(const Comparison& plain, std::span<const Tensor> actual) const {
  Verdict verdict = compare(plain, actual);
  if (verdict.status != Status::pass) {
    const std::vector<Tensor> flushed_inputs = with_subnormals_flushed(inputs_);
    if (flushed_inputs.empty()) return verdict;
    Answers flushed = plain.answers.on_inputs(flushed_inputs);
    Comparison with_flushed = plain;
    with_flushed.alternatives = {&flushed};
    with_flushed.accepts_between = true;
    verdict = compare(with_flushed, actual);
  }
  verdict.vacuous = verdict.status == Status::pass && is_vacuous(plain, actual);
  return verdict;
}

Verdict Expectation::judge_anew(std::span<const Tensor> actual) {
  const std::shared_ptr<Answers> answers = answers_beside(actual);
  const Comparison plain{case_, inputs_, tolerance_, *answers};
  if (operand_formats_.empty() && activation_rules_.empty()) return judge_uncut(plain, actual);

  if (!readings_)
    readings_ = std::make_shared<OperandReadings>(inputs_, operand_formats_, activation_rules_);
  if (readings_->change_nothing()) return judge_uncut(plain, actual);
  Verdict verdict = readings_->judge(plain, actual);
  if (verdict.status == Status::pass) return verdict;
  // A contract does not oblige, and a kernel that cuts nothing may flush in part.
  Verdict uncut = judge_uncut(plain, actual);
  return uncut.status == Status::pass ? uncut : verdict;
}

Verdict Expectation::judge(std::span<const Tensor> actual) {
  const uint64_t hash = hash_of(actual);
  if (const auto known = passed_.find(hash); known != passed_.end()) return known->second;
  Verdict verdict = judge_anew(actual);
  if (verdict.status == Status::pass) passed_.emplace(hash, verdict);
  return verdict;
}

std::string Expectation::difference(std::span<const Tensor> first, std::span<const Tensor> second,
                                    bool deterministic) const {
  Oracle oracle;
  for (size_t output = 0; output < first.size(); ++output) {
    const Tensor& one = first[output];
    const Tensor& other = second[output];
    for (int64_t index = 0; index < one.size(); ++index) {
      if (!differ_at(one, other, index, deterministic)) continue;
      if (!oracle) oracle = case_.op->oracle(call_beside(first));
      const Bounded expected = oracle(output, index);
      if (expected.ignored) continue;
      const ElementRule rule(one.dtype(), tolerance_);
      const bool both_right = rule.error_ratio(expected, element_at(one, index)) <= 1 &&
                              rule.error_ratio(expected, element_at(other, index)) <= 1;
      if (!deterministic && both_right) continue;
      return fmt::format("{}{} was {:.9g}, then {:.9g}", case_.op->outputs[output].name,
                         position_text(one.shape(), index), one.stored(index), other.stored(index));
    }
  }
  return "";
}

std::vector<Tensor> Expectation::true_outputs(std::span<const Tensor> actual) {
  std::vector<Tensor> outputs(actual.begin(), actual.end());
  const std::shared_ptr<Answers> answers = answers_beside(actual);
  Answers::Reader reader(*answers);
  // On one thread, since elements of two blocks may share a byte.
  for (int64_t number = 0; number < answers->block_count(); ++number) {
    const Block& block = reader.block(number, 0);
    Tensor& output = outputs[block.output];
    for (int64_t i = 0; i < std::ssize(block.elements); ++i) {
      const Bounded& element = block.elements[i];
      if (element.ignored) continue;
      const int64_t index = flat_index(block, i);
      output.set_real(index, element.value);
      if (element.stored && !is_float(output.dtype())) output.set_integer(index, *element.stored);
    }
  }
  return outputs;
}

}  // namespace assay
