#include <assay/schema.h>

#include <utility>

#include "framework/op/block.h"
#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/products/bias.h"
#include "reference/products/dot_product.h"
#include "reference/products/product_sums.h"
#include "reference/quantized/coded_inputs.h"
#include "reference/quantized/coded_product.h"
#include "reference/sums.h"

namespace assay {
namespace {

// An operand as a batch of matrices, after its transposition.
struct Matrices {
  Matrices(const Shape& shape, bool transposed)
      : batch(shape.begin(), shape.end() - 2),
        rows(shape[shape.size() - 2]),
        columns(shape.back()),
        row_stride(columns) {
    if (transposed) {
      std::swap(rows, columns);
      std::swap(row_stride, column_stride);
    }
  }

  int64_t index(int64_t matrix, int64_t row, int64_t column) const {
    return matrix * rows * columns + row * row_stride + column * column_stride;
  }

  Shape batch;
  int64_t rows, columns, row_stride, column_stride = 1;
};

void resolve_matmul(Signature& signature) {
  const TensorType& a = signature.inputs[0];
  const TensorType& b = signature.inputs[1];
  require_dtype(a, "a", real_dtypes + storage_float_dtypes);
  require_dtype(b, "b", is_float(a.dtype) ? any_float_dtypes : quantized_dtypes);
  require_min_rank(a, "a", 2);
  require_min_rank(b, "b", 2);
  const Matrices left(a.shape, signature.params.flag("transpose_a"));
  const Matrices right(b.shape, signature.params.flag("transpose_b"));
  if (left.columns != right.rows) {
    refuse("cannot multiply {}x{} by {}x{}: the inner sizes differ", left.rows, left.columns,
           right.rows, right.columns);
  }
  Shape shape = broadcast_shapes(left.batch, right.batch);
  shape.push_back(left.rows);
  shape.push_back(right.columns);
  signature.outputs.push_back(fitted(a, shape));
}

Oracle matmul(const Call& call) {
  const Matrices left(call.inputs[0].shape(), call.params.flag("transpose_a"));
  const Matrices right(call.inputs[1].shape(), call.params.flag("transpose_b"));
  const Shape batch = broadcast_shapes(left.batch, right.batch);
  return [=, a = Reals(call.inputs[0]), b = Reals(call.inputs[1]),
          a_matrix = broadcast_view(left.batch, batch),
          b_matrix = broadcast_view(right.batch, batch)](size_t, int64_t index) {
    const int64_t matrix = index / right.columns / left.rows;
    const int64_t row = left.index(a_matrix(matrix), index / right.columns % left.rows, 0);
    const int64_t column = right.index(b_matrix(matrix), 0, index % right.columns);
    Sum sum(call.arithmetic);
    for (int64_t k = 0; k < left.columns; ++k) {
      sum.add(a[row + k * left.column_stride] * b[column + k * right.row_stride]);
    }
    return dot_product(sum, call);
  };
}

BlockOracle matmul_blocks(const Call& call) {
  const Matrices left(call.inputs[0].shape(), call.params.flag("transpose_a"));
  const Matrices right(call.inputs[1].shape(), call.params.flag("transpose_b"));
  const Shape batch = broadcast_shapes(left.batch, right.batch);
  const View a_matrix = broadcast_view(left.batch, batch);
  const View b_matrix = broadcast_view(right.batch, batch);
  const Tiles tiles(element_count(batch), left.rows, right.columns);
  const auto compute = [=](int64_t number, Block& block) {
    const auto [matrix, rows, columns] = tiles[number];
    const LineReader a = tensor_lines(call.inputs[0], left.index(a_matrix(matrix), 0, 0),
                                      left.row_stride, left.column_stride);
    const LineReader b = tensor_lines(call.inputs[1], right.index(b_matrix(matrix), 0, 0),
                                      right.column_stride, right.row_stride);
    const ProductSums sums(a, rows, b, columns, left.columns);
    place(block, {.first = (matrix * left.rows + rows.first) * right.columns + columns.first,
                  .rows = rows.count,
                  .length = columns.count,
                  .stride = right.columns});
    set_elements(block, [&](int64_t row, int64_t column) {
      return dot_product(Sum(call.arithmetic, sums.at(row, column)), call);
    });
  };
  return {tiles.count(), compute};
}

void thin_operand(Tensor& operand, const Signature& signature, Fill fill, Random& random) {
  const Matrices left(signature.inputs[0].shape, signature.params.flag("transpose_a"));
  thin_specials(operand, fill, static_cast<double>(left.columns), random);
}

Sums matmul_sums(const Signature& signature) {
  const TensorType& a = signature.inputs[0];
  return dot_product_sums({a.shape, a.rank() - (signature.params.flag("transpose_a") ? 2 : 1)});
}

Cost matmul_cost(const Signature& signature) {
  const Matrices left(signature.inputs[0].shape, signature.params.flag("transpose_a"));
  const auto outputs = static_cast<double>(signature.outputs[0].size());
  return {.flops = 2 * outputs * static_cast<double>(left.columns),
          .bytes = tensor_bytes(signature),
          .suits_matrix_units = true};
}

constexpr DTypeSet weights_under_floats = any_float_dtypes + byte_weight_dtypes + block_dtypes;

void resolve_fully_connected(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const TensorType& w = signature.inputs[1];
  require_rank(x, "x", 2);
  require_rank(w, "w", 2);
  if (x.shape[1] != w.shape[1]) {
    refuse("x has rows of {} but w has rows of {}; w is [outputs, inputs]", x.shape[1], w.shape[1]);
  }
  require_dtype(x, "x", real_dtypes + storage_float_dtypes);
  DTypeSet weights = is_float(x.dtype) ? any_float_dtypes : quantized_dtypes;
  if (float_dtypes.contains(x.dtype)) weights = weights_under_floats;
  require_dtype(w, "w", weights);
  resolve_layer_end(signature, {x.shape[0], w.shape[0]});
}

void adjust_any_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random) {
  adjust_bias(bias, signature, fill, random);
  adjust_coded_bias(bias, signature, fill, random);
}

std::vector<Input> fully_connected_inputs() {
  std::vector<Input> inputs = layer_inputs(0);
  inputs[0].adjust = adjust_activations;
  inputs[1].other_dtypes = weights_under_floats;
  inputs[2].adjust = adjust_any_bias;
  return inputs;
}

// Nothing where the kernel multiplies the operands just as they are.
std::optional<CodedLayer> coded_layer(const Call& call) {
  const Shortcuts& shortcuts = call.arithmetic.shortcuts;
  const DType x = call.inputs[0].dtype();
  const DType w = call.inputs[1].dtype();
  const bool rounds_weights = shortcuts.rounds(RoundingPoint::weights) && w != x;
  const bool is_plain = is_float(w) && !shortcuts.activations && !rounds_weights;
  if (!is_float(x) || is_plain) return std::nullopt;
  return CodedLayer{call, weights_of(call.inputs[1]), Epilogue(call)};
}

Oracle fully_connected(const Call& call) {
  if (const std::optional<CodedLayer> coded = coded_layer(call)) return coded->oracle();
  const int64_t channels = call.inputs[1].shape()[0];
  const int64_t depth = call.inputs[1].shape()[1];
  return [=, x = Reals(call.inputs[0]), w = Reals(call.inputs[1]), finish = Epilogue(call)](
             size_t, int64_t index) {
    const int64_t row = index / channels;
    const int64_t channel = index % channels;
    Sum sum(call.arithmetic);
    for (int64_t k = 0; k < depth; ++k) sum.add(x[row * depth + k] * w[channel * depth + k]);
    return finish(sum, channel);
  };
}

BlockOracle fully_connected_blocks(const Call& call) {
  if (const std::optional<CodedLayer> coded = coded_layer(call)) return coded->blocks();
  const int64_t channels = call.inputs[1].shape()[0];
  const int64_t depth = call.inputs[1].shape()[1];
  const Tiles tiles(1, call.inputs[0].shape()[0], channels);
  const auto compute = [=, finish = Epilogue(call)](int64_t number, Block& block) {
    const Tiles::Tile tile = tiles[number];
    const ProductSums sums(tensor_lines(call.inputs[0], 0, depth, 1), tile.rows,
                           tensor_lines(call.inputs[1], 0, depth, 1), tile.columns, depth);
    place(block, {.first = tile.rows.first * channels + tile.columns.first,
                  .rows = tile.rows.count,
                  .length = tile.columns.count,
                  .stride = channels});
    set_elements(block, [&](int64_t row, int64_t column) {
      return finish(Sum(call.arithmetic, sums.at(row, column)), tile.columns.first + column);
    });
  };
  return {tiles.count(), compute};
}

}  // namespace

void add_matmul_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "matmul",
      .summary = "Multiplies a[..., M, K] by b[..., K, N]. The batch dimensions broadcast. Float "
                 "operands may differ in dtype.",
      .inputs = {{.name = "a", .adjust = thin_operand},
                 {.name = "b", .adjust = thin_operand, .other_dtypes = any_float_dtypes}},
      .params = {flag_param("transpose_a", false, "a is stored as [..., K, M]"),
                 flag_param("transpose_b", false, "b is stored as [..., N, K]")},
      .dtypes = float_dtypes + q8_dtypes,
      .example = "matmul f32:2x17x33 f32:33x9",
      .fills = dot_product_fills(),
      .resolve = resolve_matmul,
      .oracle = matmul,
      .cost = matmul_cost,
      .family = "matmul",
      .bound = dot_product_bound(),
      .benchmarks = {"matmul {dtype}:256x256 {dtype}:256x256"},
      .block_oracle = matmul_blocks,
      .draw = draw_matmul,
      .contract_words = product_words(),
      .sums = matmul_sums,
  });
  catalogue.add({
      .name = "fully_connected",
      .summary = "Multiplies x[M, K] by the transpose of w[N, K], adds bias[N] and clamps. Under "
                 "float activations w may be any float, 8-bit quantized, or in a block format.",
      .inputs = fully_connected_inputs(),
      .params = {clamp_param()},
      .dtypes = float_dtypes + q8_dtypes,
      .example = "fully_connected f32:5x33 f32:9x33 f32:9 clamp=0,6",
      .fills = dot_product_fills(),
      .resolve = resolve_fully_connected,
      .oracle = fully_connected,
      .cost =
          [](const Signature& signature) {
            return layer_cost(signature, static_cast<double>(signature.inputs[0].shape[0]));
          },
      .family = "matmul",
      .bound = layer_bound() + " " + coded_product_bound(),
      .benchmarks = {"fully_connected {dtype}:64x512 {dtype}:512x512 {bias}:512",
                     "fully_connected f32:1x2048 q4_0:2048x2048",
                     "fully_connected f32:32x2048 q4_k:512x2048"},
      .block_oracle = fully_connected_blocks,
      .draw = draw_fully_connected,
      .contract_words = coded_product_words(),
      .sums =
          [](const Signature& signature) {
            // No single weight of a block can be set, so their signs stay random.
            if (is_block(signature.inputs[1].dtype)) return coded_sums(signature);
            return within_clamp(coded_sums(signature), signature.params);
          },
  });
}

}  // namespace assay
