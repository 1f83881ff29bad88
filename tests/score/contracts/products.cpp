// operands, accumulator, rounds=sum and rounds=partials, on products and direct convolutions.
#include <algorithm>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/summation.h"

namespace score::contracts {
namespace {

// Which outputs go through the matrix unit, which cuts their operands.
enum class Unit : uint8_t { always, on_aligned_depths, in_full_tiles };

struct Product {
  Rounding operands = whole;
  Unit unit = Unit::always;
  Summation sum = {};
};

Floats cut(Floats values, Rounding rounding) {
  for (float& value : values) value = rounding(value);
  return values;
}

float finished(const Call& call, float sum, float bias) {
  const std::span<const double> clamp = call.reals("clamp");
  return std::clamp(sum + bias, static_cast<float>(clamp[0]), static_cast<float>(clamp[1]));
}

Floats bias_of(const Call& call) {
  return call.input_count() > 2 ? load(call.input(2)) : Floats(call.output().dim(-1));
}

bool uses_the_unit(Unit unit, const Tensor& y, int64_t row, int64_t column, int64_t depth) {
  constexpr int64_t tile = 8;
  if (unit == Unit::on_aligned_depths) return depth % tile == 0;
  if (unit == Unit::always) return true;
  return row < y.dim(-2) / tile * tile && column < y.dim(-1) / tile * tile;
}

void matmul(const Call& call, const Product& product) {
  const Tensor y = call.output();
  const Floats whole_a = load(call.input(0));
  const Floats whole_b = load(call.input(1));
  const Floats cut_a = cut(whole_a, product.operands);
  const Floats cut_b = cut(whole_b, product.operands);
  const bool transpose_a = call.flag("transpose_a");
  const bool transpose_b = call.flag("transpose_b");
  const int64_t rows = y.dim(-2);
  const int64_t columns = y.dim(-1);
  const int64_t depth = call.input(0).dim(transpose_a ? -2 : -1);

  Floats result(y.size());
  Floats terms(depth);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t batch = i / (rows * columns);
    const int64_t m = i / columns % rows;
    const int64_t n = i % columns;
    const bool is_cut = uses_the_unit(product.unit, y, m, n, depth);
    const Floats& a = is_cut ? cut_a : whole_a;
    const Floats& b = is_cut ? cut_b : whole_b;
    const int64_t a_start = broadcast_index(call.input(0), y, batch, 2) * rows * depth;
    const int64_t b_start = broadcast_index(call.input(1), y, batch, 2) * depth * columns;
    for (int64_t k = 0; k < depth; ++k) {
      terms[k] = a[a_start + (transpose_a ? k * rows + m : m * depth + k)] *
                 b[b_start + (transpose_b ? n * depth + k : k * columns + n)];
    }
    result[i] = product.sum(terms);
  }
  store(y, result);
}

void fully_connected(const Call& call, const Product& product) {
  const Floats x = cut(load(call.input(0)), product.operands);
  const Floats w = cut(load(call.input(1)), product.operands);
  const Floats bias = bias_of(call);
  const int64_t columns = call.input(1).dim(0);
  const int64_t depth = call.input(1).dim(1);
  Floats y(call.output().size());
  Floats terms(depth);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t m = i / columns;
    const int64_t n = i % columns;
    for (int64_t k = 0; k < depth; ++k) terms[k] = x[m * depth + k] * w[n * depth + k];
    y[i] = finished(call, product.sum(terms), bias[n]);
  }
  store(call.output(), y);
}

// As a product with the im2col matrix, which has zeros for the padding.
void conv2d(const Call& call, const Product& product) {
  const Tensor input = call.input(0);
  const Tensor filter = call.input(1);
  const Tensor output = call.output();
  const Floats x = cut(load(input), product.operands);
  const Floats w = cut(load(filter), product.operands);
  const Floats bias = bias_of(call);
  const std::span<const int64_t> stride = call.integers("stride");
  const std::span<const int64_t> dilation = call.integers("dilation");
  const std::span<const int64_t> pad = call.integers("pad");
  const int64_t filters_in_a_group = filter.dim(0) / call.integer("groups");
  const int64_t channels = filter.dim(3);

  Floats y(output.size());
  Floats terms(filter.size(1, 4));
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t o = i % output.dim(3);
    const int64_t image = i / output.size(1, 4);
    const int64_t top = i / output.size(2, 4) % output.dim(1) * stride[0] - pad[0];
    const int64_t left = i / output.dim(3) % output.dim(2) * stride[1] - pad[1];
    for (int64_t tap = 0; tap < filter.size(1, 3); ++tap) {
      const int64_t row = top + tap / filter.dim(2) * dilation[0];
      const int64_t column = left + tap % filter.dim(2) * dilation[1];
      const bool inside = row >= 0 && row < input.dim(1) && column >= 0 && column < input.dim(2);
      const int64_t pixel = ((image * input.dim(1) + row) * input.dim(2) + column) * input.dim(3) +
                            o / filters_in_a_group * channels;
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t k = tap * channels + c;
        terms[k] = (inside ? x[pixel + c] : 0) * w[o * std::ssize(terms) + k];
      }
    }
    y[i] = finished(call, product.sum(terms), bias[o]);
  }
  store(output, y);
}

void add_cut_operands(DeclaredKernels& kernels) {
  const auto add = [&](const char* name, const char* word, const Product& product) {
    kernels.correct({name, "matmul", f32, word}, with(matmul, product));
  };
  const char* tf32 = "operands=tf32";
  add("tf32", tf32, {.operands = to_tf32});
  add("tf32_ties_away", tf32, {.operands = to_tf32_ties_away});
  add("tf32_truncated", tf32, {.operands = to_tf32_truncated});
  add("tf32_when_aligned", tf32, {.operands = to_tf32, .unit = Unit::on_aligned_depths});
  add("tf32_in_full_tiles", tf32, {.operands = to_tf32_truncated, .unit = Unit::in_full_tiles});
  add("bf16_operands", "operands=bf16", {.operands = to_bf16_flushed});
  add("f16_operands", "operands=f16", {.operands = to_f16});
  kernels.correct({"bf16_truncated", "fully_connected", f32, "operands=bf16"},
                  with(fully_connected, {.operands = to_bf16_truncated}));
  kernels.correct({"tf32", "conv2d", f32, tf32}, with(conv2d, {.operands = to_tf32_ties_away}));

  const auto add_faulty = [&](const char* name, const char* word, const Product& product) {
    kernels.faulty({name, "matmul", f32, word}, with(matmul, product));
  };
  const Rounding to_10_bits = [](float value) { return keep_bits(value, 10); };
  const Rounding to_7_bits = [](float value) { return keep_bits(value, 7); };
  const Summation lossy = losing_a_term({});
  add_faulty("too_narrow.bf16_for_tf32", tf32, {.operands = to_bf16});
  add_faulty("too_narrow.10_bits_in_full_tiles", tf32,
             {.operands = to_10_bits, .unit = Unit::in_full_tiles});
  add_faulty("too_narrow.7_bits_for_bf16", "operands=bf16", {.operands = to_7_bits});
  add_faulty("too_narrow.bf16_for_f16", "operands=f16", {.operands = to_bf16});
  add_faulty("too_narrow.tf32_sum", tf32, {.operands = to_tf32, .sum = {.result = to_tf32}});
  add_faulty("lost_term.tf32", tf32, {.operands = to_tf32, .sum = lossy});
  add_faulty("lost_term.bf16_operands", "operands=bf16", {.operands = to_bf16, .sum = lossy});
  add_faulty("lost_term.f16_operands", "operands=f16", {.operands = to_f16, .sum = lossy});
}

void add_narrow_sums(DeclaredKernels& kernels) {
  using Kernel = void (*)(const Call&, const Product&);
  const auto add = [&](Declaration declaration, Kernel kernel, const Summation& sum) {
    kernels.correct(declaration, with(kernel, {.sum = sum}));
    declaration.name = "lost_term." + declaration.name;
    kernels.faulty(declaration, with(kernel, {.sum = losing_a_term(sum)}));
  };
  // PyTorch's f16 convolution stores the sum, and then adds the bias.
  add({"bias_afterwards", "conv2d", f16, "rounds=sum"}, conv2d, {.result = to_f16});
  add({"bias_afterwards", "fully_connected", bf16, "rounds=sum"}, fully_connected,
      {.result = to_bf16});
  add({"split_k", "matmul", f16, "rounds=partials"}, matmul, {.part_count = 8, .partials = to_f16});
  add({"running_total", "matmul", bf16, "rounds=partials"}, matmul,
      {.part_count = 16, .parts = Parts::running_total, .partials = to_bf16});
  add({"most_parts", "matmul", f16, "rounds=partials"}, matmul,
      {.part_length = 32, .parts = Parts::running_total, .partials = to_f16});
  add({"blocked_depth", "fully_connected", f16, "rounds=partials"}, fully_connected,
      {.part_length = 32, .parts = Parts::resumed, .partials = to_f16});
  add({"f16_sum", "matmul", f16, "accumulator=f16"}, matmul, {.accumulator = to_f16});
  add({"bf16_sum", "matmul", bf16, "accumulator=bf16"}, matmul, {.accumulator = to_bf16});
  add({"f16_sum", "conv2d", f16, "accumulator=f16"}, conv2d, {.accumulator = to_f16});

  const Product in_f16 = {.sum = {.accumulator = to_f16}};
  kernels.faulty({"too_narrow.accumulator_for_sum", "conv2d", f16, "rounds=sum"},
                 with(conv2d, in_f16));
  kernels.faulty({"too_narrow.accumulator_for_partials", "matmul", f16, "rounds=partials"},
                 with(matmul, in_f16));
  kernels.faulty({"too_narrow.partials_for_sum", "fully_connected", f16, "rounds=sum"},
                 with(fully_connected, {.sum = {.part_count = 4, .partials = to_f16}}));
  kernels.faulty({"too_narrow.bf16_partials", "matmul", f16, "rounds=partials"},
                 with(matmul, {.sum = {.part_count = 8, .partials = to_bf16}}));
  kernels.faulty({"too_narrow.bf16_sum", "matmul", f16, "accumulator=f16"},
                 with(matmul, {.sum = {.accumulator = to_bf16}}));
}

}  // namespace

void add_products(DeclaredKernels& kernels) {
  add_cut_operands(kernels);
  add_narrow_sums(kernels);
}

}  // namespace score::contracts
