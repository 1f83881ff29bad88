// Quantizes a span of activations to 8 bits, as every kernel that follows the rule may. Where f32's
// rounding could tip a choice, it gives both results.
#pragma once

#include <assay/shortcuts.h>

#include <span>

namespace assay {

struct Choice {
  double low = 0;
  double high = 0;
};

class SpanQuantizer {
 public:
  // The relative error of a scale, in f32's u: a difference, and a division or two.
  static constexpr double scale_roundings = 12;

  enum class State : uint8_t {
    usual,
    zeros,
    vanishing,  // the scale or its reciprocal leaves f32's normal range, so any codes may come
    undefined,  // a value, or the scale, is not finite
  };

  SpanQuantizer(std::span<const double> values, const ActivationRule& rule);

  State state() const { return state_; }
  // From the least value to the greatest, 0 included.
  double width() const { return width_; }
  // The scale is a power of two before it is stored, so no kernel rounds it.
  bool has_exact_scale() const { return has_exact_scale_; }
  // These are for a usual span. The scale is as it is stored.
  Choice scale() const { return scale_; }
  Choice zero_point() const { return zero_point_; }
  // Before the zero point is added and the sum is saturated.
  Choice steps(double value) const;
  // What the value's code stands for.
  Choice dequantized(double value) const;

 private:
  Choice rounded(double value) const;

  bool has_zero_point_;
  State state_ = State::usual;
  double width_ = 0;
  bool has_exact_scale_ = false;
  Choice scale_;
  Choice divisor_;  // the scale that codes are found with
  Choice zero_point_;
};

}  // namespace assay
