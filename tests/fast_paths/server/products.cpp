// matmul and fully_connected.
#include <numeric>

#include "tests/fast_paths/server/layer.h"

namespace score::server {
namespace {

// Puts the depth innermost in each matrix of `lines` lines.
template <typename Value>
std::vector<Value> pack(std::vector<Value> values, int64_t lines, int64_t depth, bool depth_first) {
  if (!depth_first) return values;
  std::vector<Value> packed(values.size());
  for (int64_t first = 0; first < std::ssize(values); first += lines * depth) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t line = 0; line < lines; ++line) {
        packed[first + line * depth + k] = values[first + k * lines + line];
      }
    }
  }
  return packed;
}

struct Product {
  explicit Product(const Call& call)
      : a(call.input(0)),
        b(call.input(1)),
        y(call.output()),
        transpose_a(call.flag("transpose_a")),
        transpose_b(call.flag("transpose_b")),
        batch(y.size(0, y.rank() - 2)),
        rows(y.dim(-2)),
        columns(y.dim(-1)),
        depth(a.dim(transpose_a ? -2 : -1)) {}

  template <typename Value>
  std::vector<Value> pack_a(std::vector<Value> values) const {
    return pack(std::move(values), rows, depth, transpose_a);
  }
  template <typename Value>
  std::vector<Value> pack_b(std::vector<Value> values) const {
    return pack(std::move(values), columns, depth, !transpose_b);
  }

  // Calls visit(index, line of packed a, line of packed b) for each output.
  template <typename Visit>
  void for_each_output(Visit visit) const {
    int64_t index = 0;
    for (int64_t matrix = 0; matrix < batch; ++matrix) {
      const int64_t first_row = broadcast_index(a, y, matrix, 2) * rows;
      const int64_t first_column = broadcast_index(b, y, matrix, 2) * columns;
      for (int64_t row = first_row; row < first_row + rows; ++row) {
        for (int64_t column = first_column; column < first_column + columns; ++column) {
          visit(index++, row, column);
        }
      }
    }
  }

  Tensor a, b, y;
  bool transpose_a, transpose_b;
  int64_t batch, rows, columns, depth;
};

// Each output is line_product(row of a, column of b).
template <typename LineProduct>
void multiply(const Product& product, const Floats& packed_a, LineProduct line_product) {
  const Floats packed_b = product.pack_b(load(product.b));
  const int64_t depth = product.depth;
  Floats y(product.y.size());
  product.for_each_output([&](int64_t index, int64_t row, int64_t column) {
    y[index] = line_product(packed_a.data() + row * depth, packed_b.data() + column * depth);
  });
  store(product.y, y);
}

void multiply(const Product& product, const Floats& packed_a) {
  multiply(product, packed_a, [depth = product.depth](const float* a, const float* b) {
    return dot<float>(a, b, depth);
  });
}

// An output too small to share among threads is split along the depth.
void split_depth(const Call& call, bool faulty) {
  const Product product(call);
  const Floats packed_a = product.pack_a(load(product.a));
  const int64_t threads = call.threads();
  const int64_t depth = product.depth;
  const bool is_small = product.batch == 1 && product.rows <= 32 && product.columns <= 32;
  if (threads < 2 || !is_small || depth < 256 * threads) return multiply(product, packed_a);
  constexpr int64_t unroll = 8;
  // The slip: the share is rounded down before it is rounded up to the unroll.
  const int64_t even_share = faulty ? depth / threads : divide_up(depth, threads);
  const int64_t share = divide_up(even_share, unroll) * unroll;
  multiply(product, packed_a, [&](const float* a, const float* b) {
    float sum = 0;
    for (int64_t thread = 0; thread < threads && thread * share < depth; ++thread) {
      const int64_t first = thread * share;
      sum += dot<float>(a + first, b + first, std::min(share, depth - first));
    }
    return sum;
  });
}

// A batch of short matrices that share one b is a single tall matrix.
void fold_batch(const Call& call, bool faulty) {
  const Product product(call);
  const bool shares_b = product.batch > 1 && product.b.rank() == 2;
  // The slip: the rows of a transposed a do not follow each other through the batch.
  const bool rows_follow = faulty || !product.transpose_a;
  int64_t rows = product.rows;
  if (shares_b && rows_follow && rows < 64) rows *= product.batch;
  multiply(product, pack(load(product.a), rows, product.depth, product.transpose_a));
}

// Matrix tiles take the depth a cache block at a time.
void tiled_bf16(const Call& call, bool faulty) {
  const Product product(call);
  const Floats packed_a = product.pack_a(load(product.a));
  if (product.rows < 16 || product.columns < 16) return multiply(product, packed_a);
  constexpr int64_t block = 1024;
  multiply(product, packed_a, [&, depth = product.depth](const float* a, const float* b) {
    float sum = 0;
    for (int64_t first = 0; first < depth; first += block) {
      // The slip: between blocks the sum waits in the bf16 output.
      if (faulty) sum = keep_bits(sum, 8);
      sum += dot<float>(a + first, b + first, std::min(block, depth - first));
    }
    return sum;
  });
}

Sizes line_sums(const Integers& values, int64_t lines, int64_t depth) {
  Sizes sums(lines);
  for (int64_t line = 0; line < lines; ++line) {
    const int32_t* first = values.data() + line * depth;
    sums[line] = std::accumulate(first, first + depth, int64_t{0});
  }
  return sums;
}

// With enough rows, a's zero point is taken out through the sums of b's columns.
void column_sums(const Call& call, bool faulty) {
  const Product product(call);
  const int64_t depth = product.depth;
  const bool compensates = product.rows >= 16;
  const Integers a = product.pack_a(compensates ? load_stored(product.a) : load_centred(product.a));
  const Integers b = product.pack_b(load_centred(product.b));
  const int64_t b_columns = product.b.size(0, product.b.rank() - 2) * product.columns;
  const Sizes sums = line_sums(b, b_columns, depth);
  const int64_t zero_point = product.a.zero_point();
  const double scale = double{product.a.scale()} * product.b.scale();
  const QuantizedWriter y(product.y);
  product.for_each_output([&](int64_t index, int64_t row, int64_t column) {
    int64_t sum = dot<int64_t>(a.data() + row * depth, b.data() + column * depth, depth);
    // The slip: the sums of b's first matrix serve the whole batch.
    if (compensates) sum -= zero_point * sums[faulty ? column % product.columns : column];
    y.write(index, static_cast<double>(sum) * scale);
  });
}

// Each output is finished from line_product(row of x, row of w, channel).
template <typename Value, typename Epilogue, typename LineProduct>
void fully_connected(const Call& call, const Value* x, const Value* w, const Epilogue& epilogue,
                     LineProduct line_product) {
  const int64_t rows = call.output().dim(0);
  const int64_t channels = call.output().dim(1);
  const int64_t depth = call.input(0).dim(1);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto sum = line_product(x + row * depth, w + channel * depth, channel);
      epilogue.write(row * channels + channel, channel, sum);
    }
  }
}

// Past a few rows the weights are packed, a cache block of the depth at a time.
void blocked_layer(const Call& call, bool faulty) {
  const int64_t depth = call.input(0).dim(1);
  const int64_t block = call.input(0).dim(0) > 4 ? 384 : depth;
  const FloatEpilogue epilogue(call);
  const auto line_product = [&](const float* x, const float* w, int64_t) {
    float sum = 0;
    for (int64_t first = 0; first < depth; first += block) {
      // The slip: the fused activation runs after every block, not only the last.
      if (faulty && first > 0) sum = epilogue.clamped(sum);
      sum += dot<float>(x + first, w + first, std::min(block, depth - first));
    }
    return sum;
  };
  fully_connected(call, call.input(0).data<float>(), call.input(1).data<float>(), epilogue,
                  line_product);
}

// One row of unsigned bytes times signed weights is multiplied in pairs.
void paired_bytes(const Call& call, bool faulty) {
  const int64_t depth = call.input(0).dim(1);
  const Integers weights = load_centred(call.input(1));
  const QuantizedEpilogue epilogue(call);
  if (call.input(0).dim(0) != 1 || depth % 32 != 0 || !is_symmetric(call.input(1))) {
    const auto line_product = [depth](const int32_t* x, const int32_t* w, int64_t) {
      return dot<int64_t>(x, w, depth);
    };
    const Integers centred = load_centred(call.input(0));
    return fully_connected(call, centred.data(), weights.data(), epilogue, line_product);
  }
  const Sizes sums = line_sums(weights, call.output().dim(1), depth);
  const int64_t zero_point = call.input(0).zero_point();
  const auto line_product = [&](const int32_t* x, const int32_t* w, int64_t channel) {
    int64_t sum = -zero_point * sums[channel];
    for (int64_t k = 0; k < depth; k += 2) {
      const int32_t pair = x[k] * w[k] + x[k + 1] * w[k + 1];
      // The slip: a pair saturates to 16 bits, as in vpmaddubsw.
      sum += faulty ? std::clamp(pair, INT16_MIN, INT16_MAX) : pair;
    }
    return sum;
  };
  const Integers stored = load_stored(call.input(0));
  fully_connected(call, stored.data(), weights.data(), epilogue, line_product);
}

}  // namespace

void add_product_pairs(Kernels& kernels) {
  add_pair(kernels, {"split_depth_drops_remainder", "matmul", f32, split_depth});
  add_pair(kernels, {"batch_folded_despite_transpose", "matmul", f32, fold_batch});
  add_pair(kernels, {"depth_blocks_summed_in_output", "matmul", bf16, tiled_bf16});
  add_pair(kernels, {"column_sums_of_first_matrix", "matmul", qasymm8, column_sums});
  add_pair(kernels, {"clamp_after_each_depth_block", "fully_connected", f32, blocked_layer});
  add_pair(kernels,
           {"gemv_pairs_saturate", "fully_connected", qasymm8, paired_bytes, quantized_layer});
}

}  // namespace score::server
