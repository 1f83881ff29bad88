// Scales and zero points for a generated case.
#pragma once

#include <assay/draw.h>

#include <optional>
#include <string>
#include <vector>

#include "framework/case/case.h"

namespace assay {

// For the tensors of one case, in order. Each text is what follows the "@" in a case line.
class QuantizationDraw {
 public:
  explicit QuantizationDraw(Draw& draw) : draw_(draw) {}

  // For an input, or an output whose quantization the op does not work out.
  std::string own(const std::string& name, DType dtype, bool may_be_per_channel);

 private:
  float draw_scale(const std::string& name, DType dtype);

  Draw& draw_;
  std::vector<float> scales_;
  std::optional<int64_t> first_zero_point_;
};

// For the first output of a case whose first input is quantized: one that stands in some relation
// to the inputs', or to the one that assay would fit. Nothing, to leave it to the op. Fitting takes
// the inputs' values, so it is done only where `may_fit`.
std::optional<Quantization> draw_output_quantization(Draw& draw, const Case& drawn, bool may_fit);

}  // namespace assay
