// The oracle that all scatters share.
#pragma once

#include <assay/op.h>

#include "reference/movement/places.h"

namespace assay {

enum class Reduction : uint8_t { none, add, mul, min, max };

// The first input, with each slice of `updates` combined into its place. Without a reduction any
// one of the updates that meet may win, so the op `follows_decisions` if they can meet.
Oracle scattering(const Call& call, const Tensor& updates, const Places& places,
                  Reduction reduction);

// The Op::cost of a kernel that is not in place.
Cost scatter_cost(const Signature& signature);

}  // namespace assay
