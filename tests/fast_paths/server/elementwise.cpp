// add and gelu.
#include <fp16.h>

#include <numbers>
#include <utility>

#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

// Calls visit(index, index of a, index of b) for each output.
template <typename Visit>
void for_each_pair(const Call& call, Visit visit) {
  const int rank = call.output().rank();
  walk(call.output(), broadcast_strides(call.input(0).shape(), rank),
       broadcast_strides(call.input(1).shape(), rank), visit);
}

void add_floats(const float* a, const float* b, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
}

// An output larger than the cache is written by streaming stores, which need whole lines.
void streaming_add(const Call& call, bool faulty) {
  const float* a = call.input(0).data<float>();
  const float* b = call.input(1).data<float>();
  float* y = call.output().data<float>();
  const int64_t count = call.output().size();
  if (call.input(0).size() != count || call.input(1).size() != count) {
    return for_each_pair(call,
                         [=](int64_t index, int64_t i, int64_t j) { y[index] = a[i] + b[j]; });
  }
  constexpr int64_t cached_floats = 1 << 18;
  if (count < cached_floats) return add_floats(a, b, y, count);
  constexpr uintptr_t line_bytes = 64;
  const uintptr_t head_bytes = -reinterpret_cast<uintptr_t>(y) % line_bytes;
  const auto head = static_cast<int64_t>(head_bytes / sizeof(float));
  add_floats(a, b, y, head);
  // The slip: b does not move past the head.
  add_floats(a + head, faulty ? b : b + head, y + head, count - head);
}

// One kernel adds a scalar to a vector, so a scalar on the left changes sides.
void scalar_add(const Call& call, bool faulty) {
  Tensor a = call.input(0);
  Tensor b = call.input(1);
  const int64_t count = call.output().size();
  const bool has_scalar = count >= 16 && (a.size() == 1 || b.size() == 1);
  int32_t a_zero_point = a.zero_point();
  int32_t b_zero_point = b.zero_point();
  if (has_scalar && a.size() == 1) {
    std::swap(a, b);
    // The slip: the zero points stay behind.
    if (!faulty) std::swap(a_zero_point, b_zero_point);
  }
  const uint8_t* a_stored = a.data<uint8_t>();
  const uint8_t* b_stored = b.data<uint8_t>();
  const double a_scale = a.scale();
  const double b_scale = b.scale();
  const QuantizedWriter y(call.output());
  const auto add = [&](int64_t index, int64_t i, int64_t j) {
    y.write(index, a_scale * (a_stored[i] - a_zero_point) + b_scale * (b_stored[j] - b_zero_point));
  };
  if (!has_scalar) return for_each_pair(call, add);
  for (int64_t index = 0; index < count; ++index) add(index, index, 0);
}

double tanh_argument(double x) {
  constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return root_of_two_over_pi * (x + 0.044715 * x * x * x);
}

float gelu(double x, bool by_tanh) {
  const double odd = by_tanh ? std::tanh(tanh_argument(x)) : std::erf(x / std::numbers::sqrt2);
  return static_cast<float>(x * (1 + odd) / 2);
}

// Whole vectors get their tanh from an exponential.
void vector_gelu(const Call& call, bool faulty) {
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  const int64_t count = call.output().size();
  const bool by_tanh = call.word("approximate") == "tanh";
  const int64_t in_vectors = by_tanh ? count / 16 * 16 : 0;
  for (int64_t i = 0; i < in_vectors; ++i) {
    auto argument = static_cast<float>(tanh_argument(x[i]));
    // The slip: without a limit the exponential overflows, and the quotient is NaN.
    if (!faulty) argument = std::min(argument, 20.0F);
    const float power = std::exp(2 * argument);
    const float hyperbolic = (power - 1) / (power + 1);
    y[i] = x[i] * ((1 + hyperbolic) / 2);
  }
  for (int64_t i = in_vectors; i < count; ++i) y[i] = gelu(x[i], by_tanh);
}

uint16_t gelu_f16(uint16_t bits, bool by_tanh) {
  return fp16_ieee_from_fp32_value(gelu(fp16_ieee_to_fp32_value(bits), by_tanh));
}

std::vector<uint16_t> gelu_table(bool by_tanh) {
  std::vector<uint16_t> table(1 << 16);
  for (size_t bits = 0; bits < table.size(); ++bits) {
    table[bits] = gelu_f16(static_cast<uint16_t>(bits), by_tanh);
  }
  return table;
}

// A large tensor is worth bringing a table of every f16 into the cache.
void table_gelu(const Call& call, bool faulty) {
  const uint16_t* x = call.input(0).data<uint16_t>();
  uint16_t* y = call.output().data<uint16_t>();
  const int64_t count = call.output().size();
  const bool by_tanh = call.word("approximate") == "tanh";
  // The slip: the table holds the approximation, but serves the exact form too.
  if (count >= 16384 && (faulty || by_tanh)) {
    static const std::vector<uint16_t> table = gelu_table(true);
    for (int64_t i = 0; i < count; ++i) y[i] = table[x[i]];
    return;
  }
  for (int64_t i = 0; i < count; ++i) y[i] = gelu_f16(x[i], by_tanh);
}

}  // namespace

void add_elementwise_pairs(Kernels& kernels) {
  add_pair(kernels, {"streaming_head_skips_one_pointer", "add", f32, streaming_add});
  add_pair(kernels, {"scalar_swap_leaves_zero_points", "add", qasymm8, scalar_add});
  add_pair(kernels, {"vector_tanh_overflows", "gelu", f32, vector_gelu});
  add_pair(kernels, {"table_is_always_approximate", "gelu", f16, table_gelu});
}

}  // namespace score::server
