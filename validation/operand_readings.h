// Replays `operands=` and `activations=`. The oracle gets a product's operands as the kernel cut or
// quantized them, so the bound stays that of the sum. A kernel may read each operand in its own
// way, or as it is, and may do so for only some of its outputs.
#pragma once

#include <array>
#include <vector>

#include "validation/comparison.h"

namespace assay {

class OperandReadings {
 public:
  OperandReadings(std::span<const Tensor> inputs, std::span<const FloatFormat> formats,
                  std::span<const ActivationRule> rules);

  bool change_nothing() const {
    return forms_[0].size() == 1 && forms_[1].size() == 1 && rules_.size() == 1;
  }
  // As `compare`, with each element held to the reading that it fits best. `uncut` is on the inputs
  // that this was made from. Sets `vacuous` too.
  Verdict judge(const Comparison& uncut, std::span<const Tensor> actual);

 private:
  // A form of each operand, and a rule.
  struct Reading {
    size_t left = 0;
    size_t right = 0;
    size_t rule = 0;

    bool operator==(const Reading&) const = default;
  };

  struct Fit {
    Reading reading = {};
    double misfit = HUGE_VAL;
  };

  Fit best_fit(const Comparison& uncut, const Tensor& actual, std::span<const int64_t> indices);
  Verdict judge_from(Reading likeliest, const Comparison& uncut, std::span<const Tensor> actual);
  std::vector<Tensor> inputs_of(Reading reading) const;

  // The different tensors that each operand can be cut to, after the uncut one.
  std::array<std::vector<Tensor>, 2> forms_;
  std::vector<Tensor> other_inputs_;
  std::vector<std::optional<ActivationRule>> rules_;  // after none
};

}  // namespace assay
