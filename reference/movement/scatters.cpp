// scatter_elements and scatter_nd.
#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/scattering.h"

namespace assay {
namespace {

// The words are in the order of Reduction.
Param reduction_param() {
  return word_param(
      "reduction", {"none", "add", "mul", "min", "max"},
      "how an update is combined with what is there; all but none take floats, s32 and s64");
}

Reduction reduction_of(const Params& params) {
  const std::vector<std::string> words = reduction_param().words;
  return static_cast<Reduction>(std::ranges::find(words, params.word("reduction")) - words.begin());
}

// Updates that replace each other race in a parallel kernel, whose runs would then differ.
Repeats repeats_for(const Signature& signature) {
  return reduction_of(signature.params) == Reduction::none ? Repeats::never : Repeats::allowed;
}

void resolve_updates(Signature& signature, const Shape& shape) {
  const TensorType& data = signature.inputs[0];
  const TensorType& updates = signature.inputs[2];
  require_dtype(updates, "updates", {data.dtype});
  require_shape(updates, "updates", shape);
  if (updates.quantization != data.quantization) refuse("updates must be quantized as data is");
  if (reduction_of(signature.params) != Reduction::none) {
    require_dtype(data, "the data of a reduction", float_dtypes + DTypeSet{DType::s32, DType::s64});
  }
  signature.outputs = {data};
}

Op scatter_op(Op op) {
  op.summary +=
      " An index in [-n, 0) counts from the end, and one outside [-n, n) drops its "
      "update. Updates of one element are reduced in any order; without a reduction, "
      "any one of them wins.";
  op.params.push_back(reduction_param());
  op.outputs = {{"data"}};
  op.dtypes = core_dtypes;
  op.fills = {Fill::uniform, Fill::exact, Fill::sweep, Fill::special, Fill::extremes};
  op.cost = scatter_cost;
  op.follows_decisions = true;
  op.family = "indexing";
  op.bound =
      "Exact, but for sums and products of floats. Those accumulate in the output, so u is "
      "that of its dtype: a sum of K terms is within K·u·Σ|terms|, and a product within "
      "K·u·|y|. Integers wrap.";
  return op;
}

void draw_elements(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  draw_element_indices(indices, signature, fill, repeats_for(signature), random);
}

void resolve_elements(Signature& signature) {
  resolve_element_indices(signature);
  resolve_updates(signature, signature.inputs[1].shape);
}

Oracle elements_oracle(const Call& call) {
  return scattering(call, call.inputs[2], element_places(call), reduction_of(call.params));
}

void draw_tuples(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  draw_tuple_indices(indices, signature, /*batch_axes=*/0, fill, repeats_for(signature), random);
}

void resolve_tuples(Signature& signature) {
  resolve_updates(signature, resolve_tuple_indices(signature, /*batch_axes=*/0));
}

Oracle tuples_oracle(const Call& call) {
  const Places places = tuple_places(call, /*batch_axes=*/0);
  return scattering(call, call.inputs[2], places, reduction_of(call.params));
}

}  // namespace

void add_scatter_ops(Catalogue& catalogue) {
  catalogue.add(scatter_op({
      .name = "scatter_elements",
      .summary = "data, with each update put at its own coordinates, but for its index in place "
                 "of that on `axis`.",
      .inputs = {{"data"}, {.name = "indices", .adjust = draw_elements}, {"updates"}},
      .params = {integer_param("axis", "0", "the axis of data that is indexed")},
      .example = "scatter_elements f32:5x7 s32:5x3 f32:5x3 axis=1",
      .resolve = resolve_elements,
      .oracle = elements_oracle,
      .benchmarks = {"scatter_elements {dtype}:512x1024 s32:512x256 {dtype}:512x256 axis=1"},
      .draw = draw_scatter_elements,
  }));
  catalogue.add(scatter_op({
      .name = "scatter_nd",
      .summary = "data, with each slice of updates put where its row of indices says that the "
                 "coordinates start.",
      .inputs = {{"data"}, {.name = "indices", .adjust = draw_tuples}, {"updates"}},
      .example = "scatter_nd f32:4x5x7 s32:3x2 f32:3x7",
      .resolve = resolve_tuples,
      .oracle = tuples_oracle,
      .benchmarks = {"scatter_nd {dtype}:2048x256 s32:1024x1 {dtype}:1024x256",
                     "scatter_nd f32:2048x256 s32:1024x1 f32:1024x256 reduction=add"},
      .draw = draw_scatter_nd,
  }));
}

}  // namespace assay
