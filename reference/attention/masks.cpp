#include "reference/attention/masks.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "framework/tensor/stretch.h"
#include "reference/interval.h"

namespace assay {

void require_mask(const TensorType& mask, const Shape& whole) {
  require_dtype(mask, "mask", float_dtypes + DTypeSet{DType::boolean});
  if (!broadcasts_to(mask.shape, whole)) {
    refuse("mask is {}, which does not broadcast to {}", shape_text(mask.shape), shape_text(whole));
  }
}

Mask::Mask(const Tensor& tensor, const Shape& whole)
    : tensor_(&tensor), view_(broadcast_view(tensor.shape(), whole)) {}

double Mask::bias_of(double element) const {
  if (tensor_->dtype() != DType::boolean) return element;
  return element != 0 ? 0 : hiding_bias;
}

double Mask::bias(int64_t index) const { return bias_of(tensor_->real(view_(index))); }

std::vector<double> Mask::biases(int64_t first, int64_t count) const {
  if (count == 0) return {};
  std::vector<double> row(count, bias(first));
  if (view_.strides.back() == 0) return row;
  read_reals(*tensor_, view_(first), row);
  for (double& element : row) element = bias_of(element);
  return row;
}

Bounded with_bias(const Bounded& score, double bias, const Arithmetic& arithmetic) {
  if (bias == hiding_bias) return {hiding_bias};
  if (bias == 0) return score;
  Bounded logit{.value = score.value + bias, .may_overflow = score.may_overflow};
  if (!std::isfinite(logit.value)) return logit;
  // The bias may be multiplied by the scale's rounded reciprocal, and the sum by scale * log2(e).
  constexpr double bias_error = 6;
  logit.bound = score.bound + rounded(bias, bias_error, arithmetic).bound +
                rounded(logit.value, add_error, arithmetic).bound;
  if (!arithmetic.shortcuts.any) return logit;
  logit = with_error(logit, rounding_error(RoundingPoint::scores, {bias}, arithmetic));
  return with_error(logit, rounding_error(RoundingPoint::scores, logit, arithmetic));
}

VanishingTest::VanishingTest(std::span<const Bounded> logits) {
  constexpr double gap = 200;
  for (const Bounded& logit : logits) {
    if (!std::isfinite(logit.value)) continue;
    // Among huge logits the gap is lost in rounding, and the largest must not vanish itself.
    level_ = std::max(level_, std::nextafter(lowest(logit) - gap, -HUGE_VAL));
  }
}

}  // namespace assay
