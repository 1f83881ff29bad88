#include "benchmark/accuracy/right_box.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

class BoxFinder {
 public:
  BoxFinder(const Cells& grid, size_t columns, const ErrorScale& scale)
      : grid_(grid), sizes_{grid.size() / columns, columns}, scale_(scale) {}

  double worst_level(const Box& box) const {
    double worst = 0;
    for (size_t row = box[0].first; row <= box[0].last; ++row) {
      for (size_t column = box[1].first; column <= box[1].last; ++column) {
        worst = std::max(worst, scale_.level(at(row, column).need));
      }
    }
    return worst;
  }

  Box grown(Box box) const {
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const size_t axis : {0, 1}) {
        if (may_add(box, axis, box[axis].last + 1)) {
          ++box[axis].last;
          has_grown = true;
        }
        if (box[axis].first > 0 && may_add(box, axis, box[axis].first - 1)) {
          --box[axis].first;
          has_grown = true;
        }
      }
    }
    return box;
  }

  // In the box, or among the cells that kept it from growing.
  Cells isolated_cells(const Box& box) const {
    const auto widened = [&](size_t axis) {
      return CellRange{std::max<size_t>(box[axis].first, 2) - 1,
                       std::min(box[axis].last + 1, std::max<size_t>(sizes_[axis], 2) - 2)};
    };
    const Box reach{widened(0), widened(1)};
    Cells isolated;
    for (size_t row = reach[0].first; row <= reach[0].last; ++row) {
      for (size_t column = reach[1].first; column <= reach[1].last; ++column) {
        if (is_isolated(row, column)) isolated.push_back(at(row, column));
      }
    }
    return isolated;
  }

 private:
  const Cell& at(size_t row, size_t column) const { return grid_[row * sizes_[1] + column]; }

  bool may_add(Box box, size_t axis, size_t band) const {
    // Well under a gross error, so that the box does not end halfway up a climb.
    constexpr double most_level = gross_level / 2;
    box[axis] = {band, band};
    return band < sizes_[axis] && worst_level(box) <= most_level;
  }

  // The cells of zeros, infinities and NaN are narrow, and a domain may well leave them out.
  bool is_isolated(size_t row, size_t column) const {
    const Cell& cell = at(row, column);
    if (scale_.level(cell.need) <= gross_level) return false;
    const Witness& worst = cell.worst_ulp;
    if (!std::isnormal(worst.x) || !std::isnormal(worst.b.value_or(0))) return false;
    const Box above{{{row - 1, row - 1}, {column - 1, column + 1}}};
    const Box below{{{row + 1, row + 1}, {column - 1, column + 1}}};
    const Box left{{{row, row}, {column - 1, column - 1}}};
    const Box right{{{row, row}, {column + 1, column + 1}}};
    return std::ranges::all_of(std::array{above, below, left, right},
                               [&](const Box& side) { return worst_level(side) <= gross_level; });
  }

  const Cells& grid_;
  std::array<size_t, 2> sizes_;
  const ErrorScale& scale_;
};

}  // namespace

RightBox find_right_box(const Cells& grid, size_t columns, Box usual, const ErrorScale& scale) {
  const BoxFinder finder(grid, columns, scale);
  if (finder.worst_level(usual) > gross_level) {
    return {.faulty_cells = cells_in_box(grid, columns, usual)};
  }
  const Box box = finder.grown(usual);
  return {box, finder.isolated_cells(box)};
}

Cells cells_in_box(const Cells& grid, size_t columns, const Box& box) {
  Cells cells;
  for (size_t row = box[0].first; row <= box[0].last; ++row) {
    for (size_t column = box[1].first; column <= box[1].last; ++column) {
      cells.push_back(grid[row * columns + column]);
    }
  }
  return cells;
}

}  // namespace assay
