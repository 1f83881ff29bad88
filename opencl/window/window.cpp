#include "opencl/window/window.h"

#include <algorithm>

#include "opencl/layer/variants.h"

namespace assay::opencl {

int32_t lanes_for(const Call& call) { return device_of(call).gpu ? 4 : 16; }

Window window_of(const Call& call, int64_t taps_y, int64_t taps_x, int64_t item_rows) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  Window window = {};
  window.images = y.size() == 0 ? 0 : narrowed(y.dim(0));
  for (int axis = 0; axis < 3; ++axis) {
    window.input[axis] = narrowed(x.dim(1 + axis));
    window.output[axis] = narrowed(y.dim(1 + axis));
  }
  window.taps = {narrowed(taps_y), narrowed(taps_x)};
  narrowed(taps_y * taps_x);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t stride = call.integers("stride")[axis];
    const int64_t dilation = call.integers("dilation")[axis];
    window.stride[axis] = narrowed(stride);
    window.dilation[axis] = narrowed(dilation);
    window.pad[axis] = narrowed(call.integers("pad")[axis]);
    window.pad[axis + 2] = narrowed(call.integers("pad")[axis + 2]);
    narrowed((y.dim(1 + axis) + item_rows) * stride + window.taps[axis] * dilation);
    narrowed(x.dim(1 + axis) + window.pad[axis] + window.pad[axis + 2]);
  }
  window.item_channels = device_of(call).gpu ? lanes_for(call) : std::max(window.output[2], 1);
  window.item_rows = narrowed(item_rows);
  window.items_per_pixel = Divisor(divide_up(y.dim(3), window.item_channels));
  window.items_across = Divisor(y.dim(2));
  window.items_down = Divisor(divide_up(y.dim(1), item_rows));
  narrowed(item_count(window));
  return window;
}

int64_t item_count(const Window& window) {
  return int64_t{window.images} * window.items_down.value * window.items_across.value *
         window.items_per_pixel.value;
}

double tap_count(const Window& window) {
  return 1.0 * window.images * window.output[0] * window.output[1] * window.output[2] *
         window.taps[0] * window.taps[1];
}

Group group_of_items(const Call& call) {
  return {limits_of(call).group_of(device_of(call).gpu ? 128 : 4)};
}

bool has_whole_vectors(const Call& call, const Window& window) {
  return device_of(call).gpu && window.input[2] == window.output[2] &&
         window.input[2] % lanes_for(call) == 0;
}

}  // namespace assay::opencl
