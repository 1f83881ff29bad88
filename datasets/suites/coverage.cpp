#include "datasets/suites/coverage.h"

#include <assay/axes.h>
#include <assay/tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace assay {

Dataset ops(const std::vector<std::string>& names) { return axis("op", names); }

Dataset fills(const std::vector<std::string>& names) { return axis("fill", names); }

Dataset in_turn(const Dataset& dataset, const Dataset& turns) {
  Dataset repeated;
  for (size_t row = 0; row < dataset.rows.size(); ++row) {
    repeated.rows.push_back(turns.rows[row % turns.rows.size()]);
  }
  return zip(dataset, repeated);
}

Dataset tail_lengths(int step) {
  const Dataset short_lengths =
      step > 16 ? axis("n", {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17}) : axis("n", {1, 3, 8});
  // An odd stride meets every remainder, and spreads over those of wider steps.
  return short_lengths + range("n", 33, 33 + 5 * (step - 1), 5);
}

Dataset every_tail() { return every_residue("n") + axis("n", {100, 127, 128, 129, 257}); }

Dataset past_blocks() { return axis("n", {1025, 4099, 65539}); }

Dataset broadcast_masks(const std::vector<int64_t>& shape, int operands) {
  const int choices = (1 << operands) - 1;
  Dataset result;
  for (int64_t code = 0, end = element_count(Shape(shape.size(), choices)); code < end; ++code) {
    Row& row = result.rows.emplace_back();
    for (int operand = 0; operand < operands; ++operand) {
      Shape own = shape;
      int64_t digits = code;
      for (int64_t& size : own) {
        if ((digits % choices >> operand & 1) != 0) size = 1;
        digits /= choices;
      }
      row.cells.emplace_back(std::string(1, static_cast<char>('a' + operand)), shape_text(own));
    }
  }
  return result;
}

std::string axes_of_mask(int64_t mask) {
  std::vector<int> axes;
  for (int axis = 0; mask >> axis != 0; ++axis) {
    if ((mask >> axis & 1) != 0) axes.push_back(axis);
  }
  return fmt::to_string(fmt::join(axes, ","));
}

}  // namespace assay
