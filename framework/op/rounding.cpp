#include <assay/rounding.h>

#include <algorithm>

namespace assay {

Bounded either(const Bounded& first, const Bounded& second) {
  if (!std::isfinite(first.value) || !std::isfinite(second.value)) return first;
  const double low = std::min(first.value - first.bound, second.value - second.bound);
  const double high = std::max(first.value + first.bound, second.value + second.bound);
  return {.value = (low + high) / 2,
          .bound = (high - low) / 2,
          .may_overflow = first.may_overflow || second.may_overflow};
}

Bounded scaled(Bounded result, double factor) {
  result.value *= factor;
  result.bound *= factor;
  result.rms *= factor;
  return result;
}

Bounded copy_of(const Tensor& x, int64_t index, const TensorType& output) {
  Bounded copy{x.real(index)};
  if (is_float(x.dtype())) return copy;
  if (output.dtype == x.dtype() && output.quantization == x.type().quantization) {
    copy.stored = x.integer(index);
  } else if (is_quantized(x.dtype())) {
    // Dequantizing in f32, and a division by the new scale.
    constexpr double requantize_error = multiply_error + 2 * ulp::divide;
    copy.bound = requantize_error * f32_unit * std::abs(copy.value);
  }
  return copy;
}

int64_t wrap_to(DType dtype, uint64_t value) {
  const size_t unused = 64 - 8 * element_size(dtype);
  const uint64_t high = value << unused;
  return integer_range(dtype).min < 0 ? static_cast<int64_t>(high) >> unused
                                      : static_cast<int64_t>(high >> unused);
}

}  // namespace assay
