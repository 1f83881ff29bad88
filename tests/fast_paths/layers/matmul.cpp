#include <algorithm>

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

struct Matrix {
  float at(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

Matrix matrix_at(const float* data, int64_t rows, int64_t columns, bool transposed) {
  return transposed ? Matrix{data, 1, rows} : Matrix{data, columns, 1};
}

struct Product : Layer {
  explicit Product(const Call& call)
      : Layer(call),
        left(call.input(0)),
        right(call.input(1)),
        transpose_a(call.flag("transpose_a")),
        transpose_b(call.flag("transpose_b")),
        batches(y.size(0, y.rank() - 2)),
        rows(y.dim(-2)),
        columns(y.dim(-1)),
        depth(left.dim(transpose_a ? -2 : -1)) {}

  Matrix a(int64_t batch) const {
    const int64_t first = broadcast_index(left, y, batch, 2) * rows * depth;
    return matrix_at(x.data() + first, rows, depth, transpose_a);
  }
  Matrix b(int64_t batch) const {
    const int64_t first = broadcast_index(right, y, batch, 2) * depth * columns;
    return matrix_at(w.data() + first, depth, columns, transpose_b);
  }
  double* sums_of(int64_t batch) { return &sums[batch * rows * columns]; }

  // Adds the terms from `first` up to `last` to the sums of one matrix.
  void accumulate(Matrix a, Matrix b, int64_t first, int64_t last, double* out) const {
    for (int64_t row = 0; row < rows; ++row, out += columns) {
      if (b.column_stride == 1) {
        for (int64_t k = first; k < last; ++k) {
          const double factor = a.at(row, k);
          const float* line = b.data + k * b.row_stride;
          for (int64_t column = 0; column < columns; ++column) out[column] += factor * line[column];
        }
        continue;
      }
      for (int64_t column = 0; column < columns; ++column) {
        double sum = 0;
        for (int64_t k = first; k < last; ++k) sum += double{a.at(row, k)} * b.at(k, column);
        out[column] += sum;
      }
    }
  }

  void accumulate_batches(int64_t first, int64_t last) {
    for (int64_t batch = 0; batch < batches; ++batch) {
      accumulate(a(batch), b(batch), first, last, sums_of(batch));
    }
  }

  void run_general() {
    accumulate_batches(0, depth);
    finish();
  }

  Tensor left;
  Tensor right;
  bool transpose_a;
  bool transpose_b;
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// Matrices that share one b are stacked into a single tall product.
void stacked_batches(const Call& call, bool faulty) {
  Product product(call);
  // The slip: the rows of transposed matrices do not lie one under another.
  const bool rows_stack = faulty || !product.transpose_a;
  if (product.batches == 1 || product.right.rank() > 2 || !rows_stack) return product.run_general();
  product.rows *= product.batches;
  product.batches = 1;
  product.run_general();
}

// A row vector sums the rows of b, and passes over those that it weighs by 0.
void sparse_row_vector(const Call& call, bool faulty) {
  Product product(call);
  if (product.rows != 1 || product.transpose_b) return product.run_general();
  // The slip: 0 times an infinity or a NaN is not 0.
  const bool may_skip =
      faulty || std::ranges::all_of(product.w, [](float value) { return std::isfinite(value); });
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    const Matrix a = product.a(batch);
    const Matrix b = product.b(batch);
    for (int64_t k = 0; k < product.depth; ++k) {
      if (may_skip && a.at(0, k) == 0) continue;
      product.accumulate(a, b, k, k + 1, product.sums_of(batch));
    }
  }
  product.finish();
}

// An output too small to share among threads is split along the depth, in whole vectors.
void split_depth(const Call& call, bool faulty) {
  constexpr int64_t lanes = 8;
  Product product(call);
  const int64_t threads = call.threads();
  const bool is_deep = product.depth >= 512 * threads;
  if (threads < 2 || !is_deep || product.sums.size() > 256) return product.run_general();
  // The slip: the quotient is rounded down, which shows if it is already whole vectors.
  const int64_t least_share = (product.depth + (faulty ? 0 : threads - 1)) / threads;
  const int64_t share = (least_share + lanes - 1) / lanes * lanes;
  for (int64_t thread = 0; thread < threads; ++thread) {
    const int64_t first = std::min(thread * share, product.depth);
    product.accumulate_batches(first, std::min(first + share, product.depth));
  }
  product.finish();
}

// A deep product is taken a cache block at a time.
void depth_blocks(const Call& call, bool faulty) {
  constexpr int64_t block = 512;
  Product product(call);
  if (product.rows < 8 || product.columns < 8) return product.run_general();
  for (int64_t first = 0; first < product.depth; first += block) {
    // The slip: between blocks the partial sums wait in the f16 output.
    if (faulty && first > 0) {
      for (double& sum : product.sums) sum = round_to_f16(static_cast<float>(sum));
    }
    product.accumulate_batches(first, std::min(first + block, product.depth));
  }
  product.finish();
}

// A bf16 dot instruction takes two terms, so an odd depth needs one more.
void paired_terms(const Call& call, bool faulty) {
  Product product(call);
  if (product.rows < 4 || product.depth % 2 == 0) return product.run_general();
  product.accumulate_batches(0, product.depth);
  const float zero = 0;
  const Matrix zeros{&zero, 0, 0};
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    // The slip: only a is padded with 0, while b repeats its last row, which may be infinite.
    const Matrix padding = faulty ? product.b(batch) : zeros;
    product.accumulate(zeros, padding, product.depth - 1, product.depth, product.sums_of(batch));
  }
  product.finish();
}

// With enough rows, a is multiplied as stored, and b's column sums remove its zero point.
void column_sums(const Call& call, bool faulty) {
  Product product(call);
  if (product.rows < 8 || product.transpose_a) return product.run_general();
  const auto zero_point = static_cast<float>(product.left.zero_point());
  for (float& value : product.x) value += zero_point;
  product.accumulate_batches(0, product.depth);
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    // The slip: the sums are those of b's first matrix, as if b were a layer's weights.
    const Matrix b = product.b(faulty ? 0 : batch);
    double* out = product.sums_of(batch);
    for (int64_t column = 0; column < product.columns; ++column) {
      double sum = 0;
      for (int64_t k = 0; k < product.depth; ++k) sum += b.at(k, column);
      for (int64_t row = 0; row < product.rows; ++row) {
        out[row * product.columns + column] -= zero_point * sum;
      }
    }
  }
  product.finish();
}

}  // namespace

void add_matmul(Kernels& kernels) {
  const std::string op = "matmul";
  add_pair(kernels, {"stacks_transposed_batches", op, ASSAY_F32, stacked_batches});
  add_pair(kernels, {"row_vector_skips_zeros", op, ASSAY_F32, sparse_row_vector});
  add_pair(kernels, {"split_depth_drops_remainder", op, ASSAY_F32, split_depth});
  add_pair(kernels, {"depth_blocks_round_partial_sums", op, ASSAY_F16, depth_blocks});
  add_pair(kernels, {"odd_depth_pads_one_operand", op, ASSAY_BF16, paired_terms});
  add_pair(kernels, {"column_sums_of_first_batch", op, ASSAY_QASYMM8, column_sums});
}

}  // namespace score::layers
