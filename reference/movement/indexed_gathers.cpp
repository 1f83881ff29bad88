// gather_elements and gather_nd.
#include <assay/schema.h>

#include <algorithm>

#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"
#include "reference/movement/places.h"

namespace assay {
namespace {

int batch_axes_of(const Params& params) { return static_cast<int>(params.integer("batch_dims")); }

Oracle gathering(const Call& call, const Places& places) {
  return [places, &data = call.inputs[0], &y = call.outputs[0]](size_t, int64_t index) {
    const std::optional<int64_t> place = places.of(index / places.width);
    if (!place) return is_float(y.dtype) ? Bounded{0} : exactly(0);
    return copy_of(data, *place * places.width + index % places.width, y);
  };
}

// What is not gathered is not read.
Cost gather_cost(const Signature& signature) {
  const auto data = static_cast<double>(signature.inputs[0].byte_size());
  const auto gathered = static_cast<double>(signature.outputs[0].byte_size());
  return {.bytes = tensor_bytes(signature) - std::max(data - gathered, 0.0)};
}

Op gather_op(Op op) {
  op.summary +=
      " An index in [-n, 0) counts from the end, and one outside [-n, n) gives zero "
      "bytes.";
  op.dtypes = core_dtypes;
  op.fills = {Fill::uniform, Fill::sweep, Fill::special, Fill::extremes};
  op.cost = gather_cost;
  op.family = "indexing";
  op.bound = movement_bound;
  return op;
}

void draw_elements(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  draw_element_indices(indices, signature, fill, Repeats::allowed, random);
}

void resolve_elements(Signature& signature) {
  resolve_element_indices(signature);
  signature.outputs = {inherited(signature.inputs[0], signature.inputs[1].shape)};
}

void draw_tuples(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  draw_tuple_indices(indices, signature, batch_axes_of(signature.params), fill, Repeats::allowed,
                     random);
}

void resolve_tuples(Signature& signature) {
  const TensorType& data = signature.inputs[0];
  require_range(signature.params, "batch_dims", 0, data.rank());
  const int batch_axes = batch_axes_of(signature.params);
  signature.outputs = {inherited(data, resolve_tuple_indices(signature, batch_axes))};
}

Oracle tuples_oracle(const Call& call) {
  return gathering(call, tuple_places(call, batch_axes_of(call.params)));
}

}  // namespace

void add_indexed_gather_ops(Catalogue& catalogue) {
  catalogue.add(gather_op({
      .name = "gather_elements",
      .summary = "For each index, takes the element of data at the index's own coordinates, with "
                 "the index in place of that on `axis`.",
      .inputs = {{"data"}, {.name = "indices", .adjust = draw_elements}},
      .params = {integer_param("axis", "0", "the axis of data that is indexed")},
      .example = "gather_elements f32:5x7 s32:5x3 axis=1",
      .resolve = resolve_elements,
      .oracle = [](const Call& call) { return gathering(call, element_places(call)); },
      .benchmarks = {"gather_elements {dtype}:512x1024 s32:512x256 axis=1"},
      .draw = draw_gather_elements,
  }));
  catalogue.add(gather_op({
      .name = "gather_nd",
      .summary = "For each row of indices, takes the slice of data whose coordinates start so.",
      .inputs = {{"data"}, {.name = "indices", .adjust = draw_tuples}},
      .params = {integer_param("batch_dims", "0",
                               "how many first axes data and indices share, and rows leave out")},
      .example = "gather_nd f32:4x5x7 s32:3x2",
      .resolve = resolve_tuples,
      .oracle = tuples_oracle,
      .benchmarks = {"gather_nd {dtype}:64x64x256 s32:2048x2"},
      .draw = draw_gather_nd,
  }));
}

}  // namespace assay
