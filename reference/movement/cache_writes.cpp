// scatter_rows and cache_update, which put new keys and values into a cache.
#include <assay/schema.h>

#include <algorithm>

#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"
#include "reference/movement/scattering.h"

namespace assay {
namespace {

constexpr const char* write_bound = "Exact. A float of another dtype is rounded to nearest even.";

// The second input has the first's shape, but may be shorter on this axis.
void resolve_written(Signature& signature, std::string_view name, int axis) {
  const TensorType& whole = signature.inputs[0];
  const TensorType& written = signature.inputs[1];
  const bool holds_floats = float_dtypes.contains(whole.dtype);
  require_dtype(written, name, holds_floats ? float_dtypes : DTypeSet{whole.dtype});
  if (written.quantization != whole.quantization) {
    refuse("{} must be quantized as the first input is", name);
  }
  require_rank(written, name, whole.rank());
  if (written.shape[axis] > whole.shape[axis]) {
    refuse("{} has {} entries on axis {}, where there is room for {}", name, written.shape[axis],
           axis, whole.shape[axis]);
  }
  Shape shape = whole.shape;
  shape[axis] = written.shape[axis];
  require_shape(written, name, shape);
  signature.outputs = {whole};
}

Shape without_last_axis(const Shape& shape) { return {shape.begin(), shape.end() - 1}; }

void resolve_rows(Signature& signature) {
  require_min_rank(signature.inputs[0], "table", 2);
  resolve_written(signature, "rows", signature.inputs[0].rank() - 2);
  const TensorType& indices = signature.inputs[2];
  const Shape rows = without_last_axis(signature.inputs[1].shape);
  require_dtype(indices, "indices", index_dtypes);
  require_min_rank(indices, "indices", 1);
  if (indices.shape.back() != rows.back() || !broadcasts_to(indices.shape, rows)) {
    refuse("indices must end in an axis of {} and broadcast to {}, but its shape is {}",
           rows.back(), shape_text(rows), shape_text(indices.shape));
  }
}

// Kernels for this op take their indices on trust, so all are in range and none repeats.
void draw_row_indices(Tensor& indices, const Signature& signature, Fill, Random& random) {
  const int64_t table_rows = signature.inputs[0].shape.end()[-2];
  for (int64_t next = 0; next < indices.size();) {
    for (const int64_t row : distinct_numbers(indices.shape().back(), table_rows, random)) {
      indices.set_integer(next++, row);
    }
  }
}

Oracle rows_oracle(const Call& call) {
  const Tensor& rows = call.inputs[1];
  const Tensor& indices = call.inputs[2];
  const int64_t table_rows = call.inputs[0].shape().end()[-2];
  const View index_of = broadcast_view(indices.shape(), without_last_axis(rows.shape()));
  const auto place_of = [&](int64_t row) -> std::optional<int64_t> {
    const int64_t index = indices.integer(index_of(row));
    if (index < 0 || index >= table_rows) return std::nullopt;
    return row / indices.shape().back() * table_rows + index;
  };
  return scattering(call, rows, {rows.shape().back(), place_of}, Reduction::none);
}

void resolve_cache(Signature& signature) {
  const int axis = resolve_axis(signature);
  if (axis == 0) refuse("axis must not be the first, which is the batch");
  resolve_written(signature, "update", axis);
  if (signature.inputs.size() < 3) return;
  require_dtype(signature.inputs[2], "positions", index_dtypes);
  require_shape(signature.inputs[2], "positions", {signature.inputs[0].shape[0]});
}

bool is_circular(const Params& params) { return params.word("mode") == "circular"; }

// A linear update always fits, often just. A circular one often wraps, and may be many laps on.
void draw_positions(Tensor& positions, const Signature& signature, Fill, Random& random) {
  const int64_t axis = signature.params.integer("axis");
  const int64_t length = signature.inputs[0].shape[axis];
  const int64_t last_that_fits = length - signature.inputs[1].shape[axis];
  for (int64_t batch = 0; batch < positions.size(); ++batch) {
    int64_t position = random.one_in(4) ? last_that_fits : random.integer(0, last_that_fits);
    if (is_circular(signature.params) && length > 0) {
      if (random.one_in(2)) position = random.integer(last_that_fits, length);
      const int64_t most_laps = std::max<int64_t>(INT32_MAX / length - 2, 0);
      if (random.one_in(2)) position += length * random.integer(0, most_laps);
    }
    positions.set_integer(batch, position);
  }
}

Oracle cache_oracle(const Call& call) {
  const Tensor& update = call.inputs[1];
  const auto axis = static_cast<int>(call.params.integer("axis"));
  const Rows cache(call.inputs[0].shape(), axis);
  const int64_t tokens = update.shape()[axis];
  const bool wraps = is_circular(call.params);
  const auto place_of = [&](int64_t slice) -> std::optional<int64_t> {
    const int64_t sequence = slice / tokens;
    const int64_t batch = sequence / (cache.outer / update.shape()[0]);
    int64_t first = call.inputs.size() > 2 ? call.inputs[2].integer(batch) : 0;
    if (wraps) first = first % cache.length + cache.length;
    if (!wraps && first >= cache.length) return std::nullopt;
    int64_t position = first + slice % tokens;
    if (wraps) position %= cache.length;
    if (position < 0 || position >= cache.length) return std::nullopt;
    return sequence * cache.length + position;
  };
  return scattering(call, update, {cache.inner, place_of}, Reduction::none);
}

}  // namespace

void add_cache_write_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "scatter_rows",
      .summary = "table[..., N, D], with each of rows[..., R, D] put at its entry of "
                 "indices[..., R], which broadcasts. A float table takes rows of any float. An "
                 "index outside [0, N) drops its row, and where one repeats, each element is that "
                 "of any of its rows. Drawn indices do neither.",
      .inputs = {{"table"}, {"rows"}, {.name = "indices", .adjust = draw_row_indices}},
      .outputs = {{"table"}},
      .example = "scatter_rows f32:7x5 f32:3x5 s32:3",
      .fills = movement_fills(),
      .resolve = resolve_rows,
      .oracle = rows_oracle,
      .cost = scatter_cost,
      .follows_decisions = true,
      .family = "indexing",
      .bound = write_bound,
      .benchmarks = {"scatter_rows {dtype}:512x1024 f32:256x1024 s64:256"},
      .draw = draw_scatter_rows,
  });
  catalogue.add({
      .name = "cache_update",
      .summary = "cache[B, ..., S, ...], with update[B, ..., T, ...] put along `axis` from "
                 "positions[B] on, or from 0. A float cache takes an update of any float. A linear "
                 "cache drops what falls outside it, which no drawn position makes it do.",
      .inputs = {{"cache"},
                 {"update"},
                 {.name = "positions", .optional = true, .adjust = draw_positions}},
      .params = {integer_param("axis", "-2", "the axis of the sequence"),
                 word_param("mode", {"linear", "circular"}, "circular takes positions modulo S")},
      .outputs = {{"cache"}},
      .example = "cache_update f32:2x4x9x5 f32:2x4x3x5 s32:2",
      .fills = movement_fills(),
      .resolve = resolve_cache,
      .oracle = cache_oracle,
      .cost = scatter_cost,
      .family = "indexing",
      .bound = write_bound,
      .benchmarks = {"cache_update {dtype}:1x8x512x128 {dtype}:1x8x128x128 s32:1"},
      .draw = draw_cache_update,
  });
}

}  // namespace assay
