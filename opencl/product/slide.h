// How a window slides over one axis of an image: 0 is down, and 1 across.
#pragma once

#include <cstdint>
#include <vector>

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// An ordinary convolution along one axis, over some of the taps and some of the outputs.
struct Slide {
  int64_t outputs;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t first_output = 0;
  int64_t output_step = 1;
  int64_t first_tap = 0;
  int64_t tap_step = 1;
};

Slide forward_slide(const Call& call, int axis);

// The ordinary convolutions that make up a transposed one.
std::vector<Slide> phases(const Call& call, int axis);

}  // namespace assay::opencl
