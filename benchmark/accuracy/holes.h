// A hole is a stretch of inputs on which a kernel errs far more than on both sides of it. No
// approximation does that, so it is a likely fault, which no contract should cover.
#pragma once

#include <vector>

#include "benchmark/accuracy/cell.h"

namespace assay {

// Cells by their places. Both ends are included.
struct CellRange {
  size_t first = 0;
  size_t last = 0;
};

// Also sets Cell::is_in_hole.
std::vector<CellRange> find_holes(Cells& cells, const InputOrder& order, const ErrorScale& scale);

}  // namespace assay
