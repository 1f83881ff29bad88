// The weights, bias and clamp of a convolution or a fully connected layer.
#pragma once

#include "tests/fast_paths/mobile/values.h"

namespace score::mobile {

// Sums, `weights` and `bias` are in steps. A filter's scale makes them real.
struct Layer {
  explicit Layer(const Call& call)
      : filters(call.output().dim(-1)),
        bias(filters),
        scales(filters),
        low(call.reals("clamp")[0]),
        high(call.reals("clamp")[1]) {
    const Tensor w = call.input(1);
    if (w.quantized()) require_8_bits(w);
    weights = steps_of(w);
    for (int64_t filter = 0; filter < filters; ++filter) {
      scales[filter] = double{call.input(0).scale()} * w.scale(filter);
    }
    if (call.input_count() < 3) return;
    const Tensor given = call.input(2);
    if (given.dtype() == ASSAY_S32) {
      std::copy_n(given.data<int32_t>(), filters, bias.begin());
    } else {
      bias = reals_of(given);
    }
  }

  double clamped(double real) const { return std::clamp(real, low, high); }
  double finish(double sum, int64_t filter) const {
    return clamped((sum + bias[filter]) * scales[filter]);
  }

  void store_pixel(const Output& y, int64_t pixel, const double* sums) const {
    for (int64_t filter = 0; filter < filters; ++filter) {
      y.set(pixel * filters + filter, finish(sums[filter], filter));
    }
  }

  // Multiplies one row of `depth` values by every filter.
  void store_products(const Output& y, int64_t pixel, const float* row, int64_t depth) const {
    for (int64_t filter = 0; filter < filters; ++filter) {
      const double sum = dot(row, weights.data() + filter * depth, depth);
      y.set(pixel * filters + filter, finish(sum, filter));
    }
  }

  int64_t filters;
  Floats weights;
  Doubles bias;
  Doubles scales;
  double low;
  double high;
};

}  // namespace score::mobile
