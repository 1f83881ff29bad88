#include "tests/fast_paths/layers/layer.h"

#include <algorithm>

namespace score::layers {

Floats centred(const Tensor& tensor) {
  if (!tensor.quantized()) return load(tensor);
  Floats values(tensor.size());
  const int64_t count = std::ssize(values);
  const int64_t channels = tensor.raw().scale_count;
  const int64_t stretch =
      tensor.per_channel() ? tensor.size(tensor.raw().scale_axis + 1, tensor.rank()) : count;
  for (int64_t first = 0; first < count; first += stretch) {
    const int32_t zero_point = tensor.zero_point(first / stretch % channels);
    for (int64_t i = first; i < first + stretch; ++i) {
      values[i] = static_cast<float>(stored_at(tensor, i) - zero_point);
    }
  }
  return values;
}

bool is_symmetric(const Tensor& tensor) {
  const std::span zero_points(tensor.raw().zero_points, tensor.raw().scale_count);
  return tensor.dtype() != ASSAY_QASYMM8 &&
         std::ranges::all_of(zero_points, [](int32_t zero_point) { return zero_point == 0; });
}

void store_reals(const Tensor& y, const Sums& values) {
  if (!y.quantized()) return store(y, Floats(values.begin(), values.end()));
  const double scale = y.scale();
  const double zero_point = y.zero_point();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    store_q8(y, i, std::nearbyint(values[i] / scale) + zero_point);
  }
}

Layer::Layer(const Call& call)
    : y(call.output()),
      filters(y.dim(-1)),
      x(centred(call.input(0))),
      w(centred(call.input(1))),
      sums(y.size()),
      bias(filters),
      scales(filters) {
  for (int64_t filter = 0; filter < filters; ++filter) {
    scales[filter] = double{call.input(0).scale()} * call.input(1).scale(filter);
  }
  if (call.op() == "matmul") return;
  low = call.reals("clamp")[0];
  high = call.reals("clamp")[1];
  if (call.input_count() < 3) return;
  const Tensor given = call.input(2);
  if (given.dtype() == ASSAY_S32) {
    std::copy_n(given.data<int32_t>(), filters, bias.begin());
  } else {
    std::ranges::copy(load(given), bias.begin());
  }
}

void Layer::finish() {
  for (int64_t first = 0; first < std::ssize(sums); first += filters) {
    for (int64_t filter = 0; filter < filters; ++filter) {
      double& sum = sums[first + filter];
      sum = std::clamp((sum + bias[filter]) * scales[filter], low, high);
    }
  }
  store_reals(y, sums);
}

}  // namespace score::layers
