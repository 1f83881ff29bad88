#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"
#include "reference/quantized/decoding.h"

namespace assay {
namespace {

// Under `uniform`, which benchmarks use, every index is in [0, n). Under other patterns half are
// in [-n, n), and half at the edges of that range or valid only if their high bits are dropped.
void draw_indices(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  const int64_t n = signature.inputs[0].shape[signature.params.integer("axis")];
  const int64_t last = std::max<int64_t>(n - 1, 0);
  const IntegerRange range = integer_range(indices.dtype());
  const std::array<int64_t, 10> edges{-n - 1, -n,        -1,        last,    n,
                                      0,      range.min, range.max, 1 << 16, int64_t{1} << 32};
  int64_t next_edge = random.integer(0, std::ssize(edges) - 1);
  for (int64_t position = 0; position < indices.size(); ++position) {
    if (fill == Fill::uniform) {
      indices.set_integer(position, random.integer(0, last));
    } else if (random.one_in(2)) {
      indices.set_integer(position, random.integer(range.min < 0 ? -n : 0, last));
    } else {
      indices.set_integer(position, edges[next_edge++ % std::ssize(edges)]);
    }
  }
}

void resolve_gather(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const TensorType& indices = signature.inputs[1];
  require_dtype(indices, "indices", {DType::s32, DType::u32, DType::s64});
  const int axis = resolve_axis(signature);
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  if (!is_block(x.dtype)) {
    signature.outputs = {inherited(x, shape)};
    return;
  }
  if (axis == x.rank() - 1)
    refuse("the last axis of {} holds its blocks, and cannot be indexed", name_of(x.dtype));
  signature.outputs = {{DType::f32, shape}};
}

Oracle gather_oracle(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& indices = call.inputs[1];
  const TensorType& y = call.outputs[0];
  const Rows from(x.shape(), static_cast<int>(call.params.integer("axis")));
  const Rows to({from.outer, indices.size(), from.inner}, 1);
  return [&, from, to](size_t, int64_t index) {
    const int64_t position = indices.integer(to.position_of(index));
    if (position < -from.length || position >= from.length) {
      return is_float(y.dtype) ? Bounded{0} : exactly(0);
    }
    const int64_t wrapped = position < 0 ? position + from.length : position;
    const int64_t source = from.index(to.row_of(index), wrapped);
    return is_block(x.dtype()) ? decoded(x, source) : copy_of(x, source, y);
  };
}

// What is not gathered is not read, and what is gathered twice is read once. Benchmarks draw
// their indices at random.
Cost gather_cost(const Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const double length = std::max<double>(x.shape[signature.params.integer("axis")], 1);
  const auto draws = static_cast<double>(signature.inputs[1].size());
  const double share_never_drawn = std::pow(1 - 1 / length, draws);
  const double unread = std::round(share_never_drawn * static_cast<double>(x.byte_size()));
  return {.bytes = tensor_bytes(signature) - unread};
}

}  // namespace

void add_gather_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "gather",
      .summary = "Takes the slices of x at the indices. An index in [-n, 0) counts from the end, "
                 "and one outside [-n, n) gives zero bytes. The rows of a block format are "
                 "decoded, to f32 unless out= says otherwise.",
      .inputs = {{"x"}, {.name = "indices", .adjust = draw_indices}},
      .params = {integer_param("axis", "0", "the axis of x that is indexed")},
      .dtypes = core_dtypes + block_dtypes,
      .example = "gather f32:3x4 s32:2 axis=0",
      .fills = {Fill::uniform, Fill::sweep, Fill::special, Fill::extremes, Fill::sparse},
      .resolve = resolve_gather,
      .oracle = gather_oracle,
      .cost = gather_cost,
      .family = "movement",
      .bound = fmt::format("{} {}", movement_bound, decoding_bound),
      .benchmarks = {"gather {dtype}:4096x256 s32:2048 axis=0"},
      .draw = draw_gather,
  });
}

}  // namespace assay
