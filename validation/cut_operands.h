// Replays `operands=`. The oracle gets a product's operands as the kernel cut them, so the bound
// stays that of the sum. A kernel may cut each operand in its own way, or not at all, and may do
// so for only some of its outputs.
#pragma once

#include <array>
#include <vector>

#include "validation/comparison.h"

namespace assay {

class CutOperands {
 public:
  CutOperands(std::span<const Tensor> inputs, std::span<const FloatFormat> formats);

  bool change_nothing() const { return forms_[0].size() == 1 && forms_[1].size() == 1; }
  // As `compare`, with each element held to the cut that it fits best. `uncut` is on the inputs
  // that this was made from. Sets `vacuous` too.
  Verdict judge(const Comparison& uncut, std::span<const Tensor> actual);

 private:
  using Reading = std::array<size_t, 2>;  // a form of each operand

  struct Fit {
    Reading reading = {};
    double misfit = HUGE_VAL;
  };

  Fit best_fit(const Comparison& uncut, const Tensor& actual, std::span<const int64_t> indices);
  std::vector<Tensor> inputs_of(Reading reading) const;

  // The different tensors that each operand can be cut to, after the uncut one.
  std::array<std::vector<Tensor>, 2> forms_;
  std::vector<Tensor> other_inputs_;
};

}  // namespace assay
