// What the ops that only move data have in common.
#pragma once

#include <assay/rounding.h>

#include <utility>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

// Beyond the first, these show data that passes through a narrower type or through arithmetic, and
// zeros that are not stored.
inline std::vector<Fill> movement_fills() {
  return {Fill::uniform, Fill::sweep, Fill::special, Fill::sparse};
}

inline constexpr const char* movement_bound =
    "Exact, to 64 bits, since it only copies. A requantized element gets 6u·|y|.";

// The oracle of an output that is a view of the first input.
inline Oracle copy_through(View view, const Call& call) {
  return [view = std::move(view), &x = call.inputs[0], &y = call.outputs[0]](
             size_t, int64_t index) { return copy_of(x, view(index), y); };
}

}  // namespace assay
