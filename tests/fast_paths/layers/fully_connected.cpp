#include <algorithm>

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

struct Dense : Layer {
  explicit Dense(const Call& call) : Layer(call), rows(y.dim(0)), depth(call.input(0).dim(1)) {}

  // `product(inputs, weights, depth)` gives one output's sum.
  template <typename Dot>
  void multiply(Dot product) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t filter = 0; filter < filters; ++filter) {
        sums[row * filters + filter] =
            product(x.data() + row * depth, w.data() + filter * depth, depth);
      }
    }
  }

  void run_general() {
    multiply(dot);
    finish();
  }

  int64_t rows;
  int64_t depth;
};

// Unsigned inputs meet signed weights in an instruction that adds neighbouring products.
void unsigned_by_signed(const Call& call, bool faulty) {
  Dense layer(call);
  if (!is_symmetric(call.input(1)) || layer.depth % 32 != 0) return layer.run_general();
  const int32_t zero_point = call.input(0).zero_point();
  for (float& value : layer.x) value += static_cast<float>(zero_point);
  layer.multiply([=](const float* x, const float* w, int64_t depth) {
    int64_t sum = 0;
    for (int64_t k = 0; k < depth; k += 2) {
      auto pair = static_cast<int32_t>(x[k] * w[k] + x[k + 1] * w[k + 1]);
      // The slip: the pair saturates at 16 bits.
      if (faulty) pair = std::clamp(pair, INT16_MIN, INT16_MAX);
      sum += pair - zero_point * static_cast<int32_t>(w[k] + w[k + 1]);
    }
    return static_cast<double>(sum);
  });
  layer.finish();
}

// A single row under a single scale is requantized in fixed point.
void fixed_point_row(const Call& call, bool faulty) {
  constexpr int fraction_bits = 24;
  Dense layer(call);
  const double multiplier = layer.scales[0] / layer.y.scale();
  const bool fits = multiplier >= 0x1p-32 && multiplier < 256 && layer.depth <= 1 << 16;
  if (layer.rows != 1 || call.input(1).per_channel() || !fits) return layer.run_general();
  int exponent = 0;
  const int64_t fraction =
      std::llround(std::ldexp(std::frexp(multiplier, &exponent), fraction_bits));
  // The slip: there is no left shift, which a multiplier of 1 or more needs.
  if (faulty) exponent = std::min(exponent, 0);
  const int shift = fraction_bits - exponent;
  const int64_t half = int64_t{1} << (shift - 1);
  layer.multiply(dot);
  for (int64_t filter = 0; filter < layer.filters; ++filter) {
    const auto sum = static_cast<int64_t>(layer.sums[filter] + layer.bias[filter]);
    layer.sums[filter] = static_cast<double>((sum * fraction + half) >> shift);
  }
  std::ranges::fill(layer.bias, 0);
  std::ranges::fill(layer.scales, layer.y.scale());
  layer.finish();
}

// A single row reads its bias in place, where the general path packs it.
void unpacked_bias(const Call& call, bool faulty) {
  Dense layer(call);
  if (layer.rows != 1 || call.input_count() < 3) return layer.run_general();
  AssayTensor bias = call.input(2).raw();
  // The slip: the bias is taken to have the dtype of x, though it may be f32.
  if (faulty) bias.dtype = call.input(0).dtype();
  std::ranges::copy(load(Tensor(bias)), layer.bias.begin());
  layer.run_general();
}

// Whole 4x8 tiles have a linear form, which saves the clamp.
void linear_tiles(const Call& call, bool faulty) {
  Dense layer(call);
  const bool is_tiled = layer.rows >= 4 && layer.filters % 8 == 0;
  // The slip: a layer without a lower limit is taken to have no upper one.
  const bool is_linear = layer.low == -INFINITY && (faulty || layer.high == INFINITY);
  if (!is_tiled || !is_linear) return layer.run_general();
  layer.multiply(dot);
  for (int64_t row = 0; row < layer.rows; ++row) {
    double* out = &layer.sums[row * layer.filters];
    for (int64_t filter = 0; filter < layer.filters; ++filter) out[filter] += layer.bias[filter];
  }
  store_reals(layer.y, layer.sums);
}

// A few long rows of whole vectors peel off terms until the loads of x are aligned.
void aligned_rows(const Call& call, bool faulty) {
  constexpr int64_t lanes = 4;
  Dense layer(call);
  if (layer.rows > 2 || layer.depth < 128 || layer.depth % lanes != 0) return layer.run_general();
  const auto address = reinterpret_cast<uintptr_t>(call.input(0).data<float>());
  const auto head = static_cast<int64_t>(-address / sizeof(float) % lanes);
  layer.multiply([=](const float* x, const float* w, int64_t depth) {
    // The slip: the depth was whole vectors before the peel, so there is no loop for a tail.
    const int64_t end = faulty ? head + (depth - head) / lanes * lanes : depth;
    double sum = dot(x, w, head);
    for (int64_t k = head; k < end; ++k) sum += double{x[k]} * w[k];
    return sum;
  });
  layer.finish();
}

// The loop over the depth is unrolled as far as a tunable says.
void tuned_unroll(const Call& call, bool faulty) {
  constexpr int64_t default_unroll = 4;
  Dense layer(call);
  const int64_t unroll = call.tuning(0);
  if (layer.depth < unroll) return layer.run_general();
  const int64_t body = layer.depth / unroll * unroll;
  // The slip: the tail is still that of the default.
  const int64_t tail = layer.depth % (faulty ? default_unroll : unroll);
  layer.multiply([=](const float* x, const float* w, int64_t) {
    return dot(x, w, body) + dot(x + body, w + body, tail);
  });
  layer.finish();
}

}  // namespace

void add_fully_connected(Kernels& kernels) {
  const std::string op = "fully_connected";
  add_pair(kernels, {"product_pairs_saturate", op, ASSAY_QASYMM8, unsigned_by_signed});
  add_pair(kernels, {"multiplier_lacks_left_shift", op, ASSAY_QASYMM8_SIGNED, fixed_point_row});
  add_pair(kernels, {"single_row_misreads_wide_bias", op, ASSAY_F16, unpacked_bias});
  add_pair(kernels, {"linear_tiles_drop_upper_limit", op, ASSAY_F32, linear_tiles});
  add_pair(kernels, {"alignment_peel_drops_tail", op, ASSAY_F32, aligned_rows});
  add_pair(kernels, {.name = "tuned_unroll_keeps_default_tail",
                     .op = op,
                     .dtype = ASSAY_F32,
                     .kernel = tuned_unroll,
                     .tunables = {{"unroll", {4, 8, 16}}}});
}

}  // namespace score::layers
