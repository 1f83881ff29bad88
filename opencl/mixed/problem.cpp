#include "opencl/mixed/problem.h"

#include <algorithm>
#include <array>
#include <vector>

#include "opencl/product/problem.h"

namespace assay::opencl {
namespace {

constexpr uint64_t scaled_byte_dtypes = q8_dtypes | plugin::dtypes(ASSAY_QSYMM8);
constexpr uint64_t code_dtypes = packed_dtypes | plugin::dtypes(ASSAY_U8, ASSAY_S8);

// `transposed`: the rows run along the tensor's last axis.
Matrices matrices_of(const Tensor& tensor, bool transposed = false) {
  Matrices matrices = {.matrix_stride = tensor.dim(-2) * tensor.dim(-1),
                       .row_stride = tensor.dim(-1),
                       .storage = storage_of(tensor.dtype())};
  // One row runs along its depth either way.
  if (transposed && tensor.dim(-1) == 1) matrices.row_stride = tensor.dim(-2);
  if (transposed && tensor.dim(-1) > 1) {
    matrices.row_stride = 1;
    matrices.step_stride = tensor.dim(-1);
    matrices.along_rows = 1;
  }
  return matrices;
}

// Of x[..., K] and w[..., N, K].
MixedProduct plain_product(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  require_dtype(x, any_float_dtypes);
  require_dtype(y, any_float_dtypes);
  MixedProduct product;
  Mixed& problem = product.problem;
  problem.x = matrices_of(x);
  problem.w = matrices_of(call.input(1));
  problem.rows = narrowed(y.size(0, y.rank() - 1));
  problem.columns = narrowed(y.dim(-1));
  problem.depth = narrowed(x.dim(-1));
  problem.y_storage = storage_of(y.dtype());
  return product;
}

// One that is left out before another is empty.
bool is_given(const Call& call, int input) {
  return input < call.input_count() && call.input(input).size() > 0;
}

void take_bias(const Call& call, int input, MixedProduct& product) {
  if (!is_given(call, input)) return;
  require_dtype(call.input(input), any_float_dtypes);
  product.bias.input = input;
  product.problem.bias_storage = storage_of(call.input(input).dtype());
}

// Each row is one span.
void take_quantization(const Call& call, MixedProduct& product) {
  const Tensor w = call.input(1);
  require(!w.per_channel() || w.raw().scale_axis == 0, "needs a scale for each row of w, or one");
  std::vector<float> scales;
  std::vector<float> zero_points;
  for (int64_t row = 0; row < w.dim(0); ++row) {
    scales.push_back(w.scale(row));
    zero_points.push_back(static_cast<float>(w.zero_point(row)));
  }
  product.scales.table = Buffer(call, scales);
  product.zero_points.table = Buffer(call, zero_points);
  product.problem.scaling = {
      .span = Divisor(w.dim(1)), .scale_storage = ASSAY_F32, .zero_storage = ASSAY_F32};
}

MixedProduct fully_connected(const Call& call) {
  MixedProduct product = plain_product(call);
  take_bias(call, 2, product);
  if (has_dtype(call.input(1), scaled_byte_dtypes)) {
    take_quantization(call, product);
  } else {
    require_dtype(call.input(1), any_float_dtypes | block_dtypes);
  }
  product.problem.low = static_cast<float>(call.reals("clamp")[0]);
  product.problem.high = static_cast<float>(call.reals("clamp")[1]);
  return product;
}

MixedProduct matmul(const Call& call) {
  const Tensor a = call.input(0);
  const Tensor b = call.input(1);
  const Tensor y = call.output();
  require_dtype(b, any_float_dtypes);
  MixedProduct product = plain_product(call);
  Mixed& problem = product.problem;
  problem.x = matrices_of(a, call.flag("transpose_a"));
  problem.w = matrices_of(b, !call.flag("transpose_b"));
  problem.depth = narrowed(a.dim(call.flag("transpose_a") ? -2 : -1));
  // Batches that share b are just more rows.
  const bool shares_b = b.size(0, b.rank() - 2) == 1;
  if (y.size() == 0 || (shares_b && !call.flag("transpose_a"))) return product;

  problem.rows = narrowed(y.dim(-2));
  problem.batches = narrowed(y.size(0, y.rank() - 2));
  std::vector<std::array<int32_t, 2>> pairs(problem.batches);
  for (int32_t batch = 0; batch < problem.batches; ++batch) {
    pairs[batch] = {broadcast_matrix(a, y, batch), broadcast_matrix(b, y, batch)};
  }
  product.routes.table = Buffer(call, pairs);
  return product;
}

float middle_code(AssayDType dtype) {
  if (dtype == ASSAY_U2) return 2;
  if (dtype == ASSAY_U4) return 8;
  return dtype == ASSAY_U8 ? 128 : 0;
}

MixedProduct matmul_nbits(const Call& call) {
  const Tensor w = call.input(1);
  const Tensor scales = call.input(2);
  const int64_t block = call.integer("block");
  require_dtype(w, code_dtypes);
  require_dtype(scales, any_float_dtypes);
  require(block % run_length == 0, "needs blocks that are multiples of 16");
  MixedProduct product = plain_product(call);
  product.scales.input = 2;
  product.problem.scaling = {.span = Divisor(std::min(block, w.dim(1))),
                             .spans = narrowed(scales.dim(-1)),
                             .scale_storage = storage_of(scales.dtype()),
                             .zero = middle_code(w.dtype())};
  if (is_given(call, 3)) {
    require_dtype(call.input(3), code_dtypes | any_float_dtypes);
    product.zero_points.input = 3;
    product.problem.scaling.zero_storage = storage_of(call.input(3).dtype());
  }
  take_bias(call, 4, product);
  return product;
}

MixedProduct expert_matmul(const Call& call) {
  const Tensor w = call.input(1);
  const Tensor experts = call.input(2);
  require_dtype(w, any_float_dtypes | block_dtypes);
  require_dtype(experts, s32_dtype);
  require(w.dim(0) > 0 || call.output().size() == 0, "needs an expert");
  MixedProduct product = plain_product(call);
  Mixed& problem = product.problem;
  product.routes.input = 2;
  problem.x.matrix_stride = problem.depth;
  problem.batches = narrowed(experts.size());
  problem.rows = 1;
  problem.experts = narrowed(w.dim(0));
  if (call.input(0).rank() == 2) problem.slots_per_row = narrowed(experts.dim(1));
  return product;
}

}  // namespace

MixedProduct mixed_product_of(const Call& call) {
  if (call.op() == "matmul") return matmul(call);
  if (call.op() == "matmul_nbits") return matmul_nbits(call);
  if (call.op() == "expert_matmul") return expert_matmul(call);
  return fully_connected(call);
}

bool is_large(const Call& call, const Mixed& problem) {
  const double weights = 1.0 * problem.batches * problem.columns * problem.depth;
  if (device_of(call).gpu) return weights * problem.rows >= 0x1p20;
  constexpr double products_per_decoding = 4;
  return weights * (problem.rows + products_per_decoding) >= 0x1p24;
}

std::vector<Define> specialization(const Call& call, const Mixed& problem) {
  if (!is_large(call, problem)) return {};
  return {{"X_STORAGE", problem.x.storage},
          {"W_STORAGE", problem.w.storage},
          {"X_ALONG_ROWS", problem.x.along_rows},
          {"W_ALONG_ROWS", problem.w.along_rows},
          {"SCALE_STORAGE", problem.scaling.scale_storage},
          {"ZERO_STORAGE", problem.scaling.zero_storage}};
}

}  // namespace assay::opencl
