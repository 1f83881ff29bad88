// One set of a case's inputs, and the judgement of outputs for them.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "validation/contract.h"
#include "validation/element.h"
#include "validation/verdict.h"

namespace assay {

class Answers;
class OperandReadings;
struct Comparison;

class Expectation {
 public:
  // `fitted` must outlive this.
  Expectation(const Case& fitted, const Contract& contract, uint64_t seed, int draw = 0);
  // Takes over the very tensors of `earlier`, whose contract must withhold alike.
  Expectation(Expectation&& earlier, const Contract& contract);
  // For the inputs of a turn.
  Expectation(const Case& fitted, const Contract& contract, std::vector<Tensor> turn_inputs);

  std::span<const Tensor> inputs() const { return inputs_; }

  // A pass or a fail, for the outputs of one run. Bytes that have passed are not judged again.
  Verdict judge(std::span<const Tensor> actual);
  // Where two runs that have passed differ in an element that counts, or "". For a kernel that is
  // not deterministic, only an element that holds each run's poison does.
  std::string difference(std::span<const Tensor> first, std::span<const Tensor> second,
                         bool deterministic) const;
  // `actual`, with the true value in each element that is compared.
  std::vector<Tensor> true_outputs(std::span<const Tensor> actual);

 private:
  void hold_to(const Contract& contract);
  Call call_beside(std::span<const Tensor> actual) const;
  std::shared_ptr<Answers> answers_beside(std::span<const Tensor> actual);
  Verdict judge_uncut(const Comparison& plain, std::span<const Tensor> actual) const;
  Verdict judge_anew(std::span<const Tensor> actual);

  const Case& case_;
  uint64_t seed_;
  Tolerance tolerance_;
  Arithmetic arithmetic_;
  std::vector<Tensor> inputs_;
  std::vector<FloatFormat> operand_formats_;  // whose cuts are replayed
  std::vector<ActivationRule> activation_rules_;
  std::shared_ptr<OperandReadings> readings_;  // once made
  std::shared_ptr<Answers> answers_;           // once made, if they serve for any outputs
  std::map<uint64_t, Verdict> passed_;         // by the hash of the outputs
};

}  // namespace assay
