// Reading an NHWC image at coordinates that a kernel computes in f32.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <span>

#include "reference/operands.h"

namespace assay {

// One channel of one image.
struct Plane {
  const Reals& values;
  const Shape& shape;
  int64_t batch;
  int64_t channel;

  int64_t index(int64_t y, int64_t x) const {
    return ((batch * shape[1] + y) * shape[2] + x) * shape[3] + channel;
  }
};

struct Interpolated {
  // The sum of the four weighted corners, with the error of the coordinates and of the weighting.
  Bounded value;
  // The largest of those four terms, and its error.
  Bounded largest_term;
  // The size of the largest finite pixel that a kernel may have read.
  double magnitude = 0;
};

// Coordinates are clamped to the image.
Interpolated bilinear(const Plane& plane, const Bounded& y, const Bounded& x,
                      const FloatFormat& format);

// Of several results that are each right, the nearest to the kernel's; without one, the first.
Bounded nearest_to_actual(std::span<const Bounded> results, const Call& call, int64_t index);

}  // namespace assay
