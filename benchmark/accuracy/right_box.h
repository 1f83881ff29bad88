// Where in a grid of cells a binary kernel is right. A contract can only say so of a box.
#pragma once

#include <array>
#include <optional>

#include "benchmark/accuracy/holes.h"

namespace assay {

// Its rows, and its columns.
using Box = std::array<CellRange, 2>;

struct RightBox {
  // Nothing if the error is gross in the usual box.
  std::optional<Box> box;
  // Those, or else the gross ones that have none but right neighbours.
  Cells faulty_cells;
};

// Grows the usual box on all sides in turn, for as long as the kernel stays right.
RightBox find_right_box(const Cells& grid, size_t columns, Box usual, const ErrorScale& scale);

Cells cells_in_box(const Cells& grid, size_t columns, const Box& box);

}  // namespace assay
