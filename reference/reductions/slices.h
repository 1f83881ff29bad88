// The groups of elements that a reduction or a search runs over.
#pragma once

#include <assay/fill.h>

#include <cstdint>
#include <span>

#include "framework/op/indexing.h"
#include "reference/reductions/order.h"

namespace assay {

// A slice runs over `axes`. Slices are numbered like the elements of the tensor without them.
struct Slices {
  Slices(const Shape& shape, std::span<const int64_t> axes);

  View first;   // from a slice's number to its first element
  View offset;  // from a position to its distance from that element
  int64_t count;
  int64_t length;
};

// A kernel that loses an element goes unseen unless that element decides the result, and chance
// seldom puts it in a tail. These move the deciding element of most slices to where it is at risk.

// Under `special`, leaves every other slice with a single NaN or infinity.
void plant_special(Tensor& x, const Slices& slices, Fill fill, Random& random);
// Under the plain random patterns, makes the extreme unique and moves it. Includes plant_special.
void plant_extreme(Extreme wanted, Tensor& x, const Slices& slices, Fill fill, Random& random);

}  // namespace assay
