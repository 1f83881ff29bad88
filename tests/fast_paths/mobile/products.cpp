// fully_connected and matmul.
#include <numeric>

#include "tests/fast_paths/mobile/layer.h"
#include "tests/fast_paths/mobile/pair.h"

namespace score::mobile {
namespace {

Run general(const Layer& layer) {
  return [layer](const Call& call) {
    const int64_t rows = call.input(0).dim(0);
    const int64_t depth = call.input(0).dim(1);
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    for (int64_t row = 0; row < rows; ++row) {
      layer.store_products(y, row, x.data() + row * depth, depth);
    }
  };
}

Doubles line_sums(const float* lines, int64_t count, int64_t depth) {
  Doubles sums(count);
  for (int64_t line = 0; line < count; ++line) {
    sums[line] = std::accumulate(lines + line * depth, lines + (line + 1) * depth, 0.0);
  }
  return sums;
}

bool is_symmetric(const Tensor& w) {
  const std::span zero_points(w.raw().zero_points, w.raw().scale_count);
  return w.dtype() != ASSAY_QASYMM8 &&
         std::ranges::all_of(zero_points, [](int32_t zero_point) { return zero_point == 0; });
}

// Adds the products of a vector's two halves in lanes of type Lane, as smull and smlal2 do.
template <typename Lane>
int64_t paired_dot(const int8_t* x, const int8_t* w, int64_t depth) {
  int64_t sum = 0;
  for (int64_t first = 0; first < depth; first += 16) {
    for (int64_t k = first; k < first + 8; ++k) {
      sum += static_cast<Lane>(x[k] * w[k] + x[k + 8] * w[k + 8]);
    }
  }
  return sum;
}

// Symmetric weights are multiplied as bytes, and the zero point of x is taken off afterwards.
Run byte_products(const Call& prepared, bool faulty) {
  const Layer layer(prepared);
  const int64_t depth = prepared.input(0).dim(1);
  if (depth % 16 != 0 || !is_symmetric(prepared.input(1))) return general(layer);
  // Slip: two products of -128 and -128 overflow a 16-bit lane.
  const auto multiply = faulty ? paired_dot<int16_t> : paired_dot<int32_t>;
  const Doubles weight_sums = line_sums(layer.weights.data(), layer.filters, depth);
  return [=](const Call& call) {
    const int64_t rows = call.input(0).dim(0);
    const int32_t zero_point = call.input(0).zero_point();
    const int8_t* x = call.input(0).data<int8_t>();
    const int8_t* w = call.input(1).data<int8_t>();
    const Output y(call.output());
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t filter = 0; filter < layer.filters; ++filter) {
        const auto raw = static_cast<double>(multiply(x + row * depth, w + filter * depth, depth));
        const double sum = raw - zero_point * weight_sums[filter];
        y.set(row * layer.filters + filter, layer.finish(sum, filter));
      }
    }
  };
}

// With one scale for all weights, requantization is a Q31 multiplier and a shift.
Run fixed_point(const Call& prepared, bool faulty) {
  const Layer layer(prepared);
  const double step = prepared.output().scale();
  int exponent = 0;
  const int64_t multiplier = std::llround(std::frexp(layer.scales[0] / step, &exponent) * 0x1p31);
  if (prepared.input(1).per_channel() || std::abs(exponent) > 30) return general(layer);
  // Slip: only shifts right, so a multiplier of 1 or more loses its exponent.
  const int shift = 31 - (faulty ? std::min(exponent, 0) : exponent);
  return [=](const Call& call) {
    const int64_t rows = call.input(0).dim(0);
    const int64_t depth = call.input(0).dim(1);
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    const int64_t half = int64_t{1} << (shift - 1);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t filter = 0; filter < layer.filters; ++filter) {
        const double sum =
            dot(x.data() + row * depth, layer.weights.data() + filter * depth, depth);
        const __int128 total = static_cast<int64_t>(sum + layer.bias[filter]);
        const auto steps = static_cast<double>((total * multiplier + half) >> shift);
        y.set(row * layer.filters + filter, layer.clamped(steps * step));
      }
    }
  };
}

// Turns each matrix of [depth, count] into `count` lines of `depth` values.
Floats transposed(const Floats& matrices, int64_t depth, int64_t count) {
  Floats lines(matrices.size());
  for (int64_t first = 0; first < std::ssize(lines); first += depth * count) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t line = 0; line < count; ++line) {
        lines[first + line * depth + k] = matrices[first + k * count + line];
      }
    }
  }
  return lines;
}

struct Matmul {
  explicit Matmul(const Call& call)
      : transpose_a(call.flag("transpose_a")),
        transpose_b(call.flag("transpose_b")),
        batch(call.output().size(0, call.output().rank() - 2)),
        rows(call.output().dim(-2)),
        columns(call.output().dim(-1)),
        depth(call.input(0).dim(transpose_a ? -2 : -1)),
        scale(double{call.input(0).scale()} * call.input(1).scale()) {
    if (call.input(1).quantized()) require_8_bits(call.input(1));
  }

  Floats a_lines(const Call& call) const {
    const Floats a = steps_of(call.input(0));
    return transpose_a ? transposed(a, depth, rows) : a;
  }
  Floats b_lines(const Call& call) const {
    const Floats b = steps_of(call.input(1));
    return transpose_b ? b : transposed(b, depth, columns);
  }
  int64_t a_start(const Call& call, int64_t matrix) const {
    return broadcast_index(call.input(0), call.output(), matrix, 2) * rows * depth;
  }
  int64_t b_start(const Call& call, int64_t matrix) const {
    return broadcast_index(call.input(1), call.output(), matrix, 2) * columns * depth;
  }

  // Each column's sums start from its entry of `offsets`.
  void multiply(const float* a, const float* b, const Doubles& offsets, const Output& y,
                int64_t matrix) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const double sum = offsets[column] + dot(a + row * depth, b + column * depth, depth);
        y.set((matrix * rows + row) * columns + column, sum * scale);
      }
    }
  }

  bool transpose_a, transpose_b;
  int64_t batch, rows, columns, depth;
  double scale;
};

Run general(const Matmul& product) {
  return [product](const Call& call) {
    const Floats a = product.a_lines(call);
    const Floats b = product.b_lines(call);
    const Doubles zeros(product.columns);
    for (int64_t matrix = 0; matrix < product.batch; ++matrix) {
      product.multiply(a.data() + product.a_start(call, matrix),
                       b.data() + product.b_start(call, matrix), zeros, Output(call.output()),
                       matrix);
    }
  };
}

// A batch that shares one b is a single, taller product.
Run folded_batch(const Call& prepared, bool faulty) {
  Matmul product(prepared);
  const Tensor shared = prepared.input(1);
  // Slip: also folds a transposed a, whose rows do not follow each other from matrix to matrix.
  const bool rows_follow = faulty || !product.transpose_a;
  if (shared.size(0, shared.rank() - 2) != 1 || !rows_follow) return general(product);
  product.rows *= product.batch;
  return [product](const Call& call) {
    product.multiply(product.a_lines(call).data(), product.b_lines(call).data(),
                     Doubles(product.columns), Output(call.output()), 0);
  };
}

// Wide products take a as it is stored, and correct for its zero point with the column sums of b.
Run offset_contribution(const Call& prepared, bool faulty) {
  const Matmul product(prepared);
  if (product.rows < 4 || product.columns < 16) return general(product);
  return [product, faulty](const Call& call) {
    const auto zero_point = static_cast<float>(call.input(0).zero_point());
    Floats a = product.a_lines(call);
    for (float& value : a) value += zero_point;
    const Floats b = product.b_lines(call);
    Doubles offsets;
    for (int64_t matrix = 0; matrix < product.batch; ++matrix) {
      const float* right = b.data() + product.b_start(call, matrix);
      // Slip: sums the columns once, as if b were weights that the batch shares.
      if (!faulty || matrix == 0) {
        offsets = line_sums(right, product.columns, product.depth);
        for (double& offset : offsets) offset *= -zero_point;
      }
      product.multiply(a.data() + product.a_start(call, matrix), right, offsets,
                       Output(call.output()), matrix);
    }
  };
}

}  // namespace

void add_product_pairs(Kernels& kernels) {
  const std::string layer = "fully_connected";
  add_pair(kernels,
           {"paired_products_overflow_16_bits", layer, ASSAY_QASYMM8_SIGNED, byte_products});
  add_pair(kernels, {"requantization_never_shifts_left", layer, ASSAY_QASYMM8, fixed_point});
  add_pair(kernels, {"batch_folds_despite_transpose", "matmul", ASSAY_F32, folded_batch});
  add_pair(kernels,
           {"column_sums_of_first_batch", "matmul", ASSAY_QASYMM8_SIGNED, offset_contribution});
}

}  // namespace score::mobile
