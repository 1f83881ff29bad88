// How far from an op's usual values a kernel stays right.
#pragma once

#include <optional>

#include "benchmark/accuracy/holes.h"

namespace assay {

// Those of the values that the op's first fill gives, or else the nearest that there are.
CellRange usual_cells(const Cells& cells, const InputOrder& order, const ValueRange& usual);

// The cells around `usual` up to where the error starts its climb to a gross one. Holes do not end
// them. Nothing if the error is gross on the usual values themselves.
std::optional<CellRange> right_cells(const Cells& cells, CellRange usual, const InputOrder& order,
                                     const ErrorScale& scale);

}  // namespace assay
