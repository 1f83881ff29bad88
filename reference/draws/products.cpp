#include <algorithm>
#include <utility>

#include "reference/draws/draws.h"

namespace assay {
namespace {

Shape matrices(Shape batch, int64_t rows, int64_t columns, bool transposed) {
  if (transposed) std::swap(rows, columns);
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

}  // namespace

int64_t draw_product_rows(Draw& draw) { return draw.one_in("one row", 7) ? 1 : draw.size("rows"); }

void draw_clamp(Draw& draw) {
  draw.set_one_of("clamp", {"", "", "", "", "", "", "", "", "0,inf", "0,inf", "0,6", "0,6", "-1,1",
                            "-0.3,0.6", "-inf,0.5", "0.25,inf"});
}

void draw_matmul(Draw& draw) {
  const int64_t rows = draw_product_rows(draw);
  const int64_t depth = draw.size("depth");
  const int64_t columns = draw.size("columns");
  const bool transpose_a = draw.one_in("transpose_a", 4);
  const bool transpose_b = draw.one_of("transpose_b", {0, 0, 0, 1, 1}) == 1;
  draw.set("transpose_a", {transpose_a});
  draw.set("transpose_b", {transpose_b});

  Shape batch(draw.one_of("batch axes", {0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3}));
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    batch[axis] = draw.size("batch " + std::to_string(axis), Extent::batch);
  }
  std::vector<Shape> batches(2);
  if (!batch.empty()) batches = draw.broadcasting(batch, 2);
  draw.outline.inputs = {matrices(batches[0], rows, depth, transpose_a),
                         matrices(batches[1], depth, columns, transpose_b)};
}

void draw_fully_connected(Draw& draw) {
  const int64_t rows = draw_product_rows(draw);
  const int64_t depth = draw.block_of(1) * draw.size("depth");
  const int64_t columns = draw.size("columns");
  draw.outline.inputs = {{rows, depth}, {columns, depth}, {columns}};
  const auto weights = draw.outline.dtypes.find(1);
  if (weights != draw.outline.dtypes.end() && !is_float(weights->second)) {
    draw.outline.oracle_effort = coded_oracle_effort;
  }
  draw_clamp(draw);
}

}  // namespace assay
