// A window that slides over NHWC images, and how its outputs are dealt out to work-items.
#pragma once

#include <array>
#include <cstdint>

#include "opencl/common/divisor.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// Window in window.cl.
struct Window {
  int32_t images;
  std::array<int32_t, 3> input;  // height, width, channels
  std::array<int32_t, 3> output;
  std::array<int32_t, 2> taps;
  std::array<int32_t, 2> stride;
  std::array<int32_t, 2> dilation;
  std::array<int32_t, 4> pad;
  int32_t aligned;
  int32_t item_channels;
  int32_t item_rows;
  Divisor items_per_pixel;
  Divisor items_across;
  Divisor items_down;
};

// The channels in a kernel's vectors.
int32_t lanes_for(const Call& call);

// Each work-item gets `item_rows` outputs, one below the other.
Window window_of(const Call& call, int64_t taps_y, int64_t taps_x, int64_t item_rows);

int64_t item_count(const Window& window);
double tap_count(const Window& window);  // over all outputs

// For a kernel with one work-item for each of item_count().
Group group_of_items(const Call& call);

// Whether runs whose tensors start aligned may use whole, aligned vectors.
bool has_whole_vectors(const Call& call, const Window& window);

}  // namespace assay::opencl
