// The rotary embedding whose cosines and sines are given.
#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "reference/attention/rotation.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"

namespace assay {
namespace {

constexpr size_t cos_input = 1;
constexpr size_t sin_input = 2;
constexpr size_t positions_input = 3;

void resolve_rope_table(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const TensorType& cos = signature.inputs[cos_input];
  require_heads(x);
  require_dtype(cos, "cos", {x.dtype, DType::f32});
  require_dtype(signature.inputs[sin_input], "sin", {x.dtype, DType::f32});
  if (signature.inputs.size() > positions_input) {
    const TensorType& positions = signature.inputs[positions_input];
    require_positions(positions, x);
    require_rank(cos, "with positions, cos", 2);
    if (cos.shape[0] == 0 && positions.size() > 0) refuse("cos has no row for any position");
  } else {
    require_rank(cos, "without positions, cos", 3);
    const int64_t batches = cos.shape[0] == 1 ? 1 : x.shape[0];
    require_shape(cos, "cos", {batches, x.shape[2], cos.shape[2]});
  }
  require_shape(signature.inputs[sin_input], "sin", cos.shape);
  if (cos.shape.back() > x.shape[3] / 2) {
    refuse("cos has {} pairs, but a head of x has only {} elements", cos.shape.back(), x.shape[3]);
  }
  signature.outputs = {x};
}

Oracle rope_table(const Call& call) {
  const int64_t pairs = call.inputs[cos_input].shape().back();
  return rotate_pairs(call, pairs, [inputs = call.inputs, pairs](Token token, int64_t pair) {
    const Shape& table = inputs[cos_input].shape();
    int64_t row = 0;
    if (inputs.size() > positions_input) {
      const Tensor& positions = inputs[positions_input];
      row = positions.integer(token.index_in(positions.shape()));
      if (row < 0 || row >= table[0]) return Rotation{{.ignored = true}, {.ignored = true}};
    } else {
      row = token.index_in(table);
    }
    const int64_t index = row * pairs + pair;
    return Rotation{{inputs[cos_input].real(index)}, {inputs[sin_input].real(index)}};
  });
}

// Patterns stress x. The tables are unrelated, so that neither can stand in for the other.
void draw_table(Tensor& table, const Signature&, Fill fill, Random& random) {
  if (fill != Fill::exact) refill(table, -1, 1, random);
}

void draw_rows(Tensor& positions, const Signature& signature, Fill fill, Random& random) {
  fill_positions(positions, signature.inputs[cos_input].shape[0], fill, random);
}

// Each token reads one row of the tables.
Cost rope_table_cost(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const TensorType& cos = signature.inputs[cos_input];
  const auto turned = static_cast<double>(x[0] * x[1] * x[2] * 2 * cos.shape.back());
  Cost cost{.flops = 3 * turned, .bytes = tensor_bytes(signature)};
  if (signature.inputs.size() <= positions_input) return cost;
  const int64_t unread_rows = cos.shape[0] - signature.inputs[positions_input].size();
  const size_t pair_bytes =
      element_size(cos.dtype) + element_size(signature.inputs[sin_input].dtype);
  cost.bytes -= static_cast<double>(std::max<int64_t>(unread_rows, 0) * cos.shape[1]) *
                static_cast<double>(pair_bytes);
  return cost;
}

}  // namespace

void add_rope_table_op(Catalogue& catalogue) {
  using enum Fill;
  catalogue.add({
      .name = "rope_table",
      .summary =
          "Turns the first n pairs (a, b) of each head of x[B, H, T, D] into (a cos - b sin, "
          "a sin + b cos), and copies the rest. cos and sin are [P, n], with a row for each "
          "of positions[B, T], or else [B, T, n]. That B may be 1.",
      .inputs = {{"x"},
                 {.name = "cos", .adjust = draw_table},
                 {.name = "sin", .adjust = draw_table},
                 {.name = "positions", .optional = true, .adjust = draw_rows}},
      .params = {pairing_param()},
      .example = "rope_table f32:2x3x5x16 f32:11x8 f32:11x8 s32:2x5",
      .fills = {uniform, exact, trend, wide, extremes, special, outliers, sparse},
      .resolve = resolve_rope_table,
      .oracle = rope_table,
      .cost = rope_table_cost,
      .family = "rope",
      .bound = "u·(|a·cos| + |b·sin| + |y|), for two products and their sum. The pairs of a token "
               "whose position is outside [0, P) are not compared.",
      .benchmarks = {"rope_table {dtype}:1x32x128x128 {dtype}:2048x64 {dtype}:2048x64 s32:1x128"},
      .draw = draw_rope_table,
      .contract_words = {.rounding_points = {RoundingPoint::weights, RoundingPoint::products}},
  });
}

}  // namespace assay
