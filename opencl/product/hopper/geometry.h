// Cuts a convolution's output into slabs: boxes of up to 64 pixels, which are the rows of a wgmma.
// The structs that the kernel gets are repeated in work.cl.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "opencl/product/hopper/convolution.h"

namespace assay::opencl::hopper {

inline constexpr int64_t slab_rows = 64;

// The taps that a layer uses along one axis, and where its outputs start.
struct Phase {
  int32_t first_tap;
  int32_t taps;
  int32_t before;
  int32_t first_output;
};

// One phase of one batch.
struct Layer {
  int32_t a_matrix;
  int32_t b_matrix;
  int32_t batch;
  int32_t unused;
  Phase x;
  Phase y;
};

// What all layers share along one axis.
struct Walk {
  Divisor slabs;
  Divisor box;
  int64_t y_stride;
  int32_t outputs;
  int32_t output_step;
  int32_t stride;
  int32_t dilation;
  int32_t tap_step;
  int32_t last_corner;
};

struct Geometry {
  Walk x;
  Walk y;
  Walk image;
  Layer first_layer;
  int64_t y_batch_stride;
  int32_t columns;
  int32_t channels_per_batch;
};

// Where the last of the runs that cover `size` elements starts, at a whole chunk.
constexpr int64_t last_start(int64_t size, int64_t run) {
  return std::max<int64_t>(round_up(size, chunk_elements) - run, 0);
}

std::vector<Layer> layers_of(const Convolution& convolution);
Geometry geometry_of(const Convolution& convolution);

constexpr int64_t slabs_of(const Geometry& geometry) {
  return geometry.x.slabs.value * geometry.y.slabs.value * geometry.image.slabs.value;
}

constexpr int64_t box_pixels(const Geometry& geometry) {
  return geometry.x.box.value * geometry.y.box.value * geometry.image.box.value;
}

}  // namespace assay::opencl::hopper
