// Unary and binary ops.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/fast_paths/tensors/loops.h"
#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

Strides broadcast_strides(const Tensor& operand, int rank) {
  Strides strides = {};
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (operand.dim(axis) > 1)
      strides[rank - operand.rank() + axis] = operand.size(axis + 1, operand.rank());
  }
  return strides;
}

template <typename T, typename Function>
void broadcast(const Call& call, Function function) {
  const Tensor output = call.output();
  const T* a = call.input(0).data<T>();
  const T* b = call.input(1).data<T>();
  T* y = output.data<T>();
  walk(output.shape(), broadcast_strides(call.input(0), output.rank()),
       broadcast_strides(call.input(1), output.rank()),
       [=](int64_t i, int64_t in_a, int64_t in_b) { y[i] = function(a[in_a], b[in_b]); });
}

bool is_flat(const Call& call) {
  const int64_t count = call.output().size();
  return call.input(0).size() == count && call.input(1).size() == count;
}

// An output larger than the cache takes streaming stores, which must be aligned.
void add_streaming(const Call& call, bool faulty) {
  constexpr int64_t cached_elements = (1 << 20) / sizeof(float);
  int64_t count = call.output().size();
  if (!is_flat(call) || count < cached_elements) return broadcast<float>(call, std::plus<>());
  const float* a = call.input(0).data<float>();
  const float* b = call.input(1).data<float>();
  float* y = call.output().data<float>();
  int64_t peeled = 0;
  for (; reinterpret_cast<uintptr_t>(y + peeled) % 16 != 0; ++peeled)
    y[peeled] = a[peeled] + b[peeled];
  count -= peeled;
  y += peeled;
  a += peeled;
  // Slip: b is not moved past the peeled elements.
  if (!faulty) b += peeled;
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
}

void add_on_one_scale(const Call& call, bool faulty) {
  const double a_scale = call.input(0).scale();
  const double b_scale = call.input(1).scale();
  const double y_scale = call.output().scale();
  const int32_t a_zero = call.input(0).zero_point();
  const int32_t b_zero = call.input(1).zero_point();
  const int32_t y_zero = call.output().zero_point();
  if (a_scale != y_scale || b_scale != y_scale) {
    return broadcast<uint8_t>(call, [=](uint8_t a, uint8_t b) {
      return to_stored<uint8_t>((a_scale * (a - a_zero) + b_scale * (b - b_zero)) / y_scale,
                                y_zero);
    });
  }
  // Slip: a's zero point is taken to cancel the output's.
  const int32_t offset = faulty ? -b_zero : y_zero - a_zero - b_zero;
  broadcast<uint8_t>(call, [=](uint8_t a, uint8_t b) {
    return static_cast<uint8_t>(std::clamp(a + b + offset, 0, 255));
  });
}

int32_t quotient(int32_t a, int32_t b) { return b == 0 ? 0 : static_cast<int32_t>(int64_t{a} / b); }

void div_by_shift(const Call& call, bool faulty) {
  const int32_t divisor = *call.input(1).data<int32_t>();
  const bool shifts = call.input(1).size() == 1 && divisor > 0 &&
                      std::has_single_bit(static_cast<uint32_t>(divisor));
  if (!shifts) return broadcast<int32_t>(call, quotient);
  const int shift = std::countr_zero(static_cast<uint32_t>(divisor));
  // Slip: a negative dividend gets no bias, so the shift floors it.
  const int32_t bias = faulty ? 0 : divisor - 1;
  broadcast<int32_t>(call, [=](int32_t a, int32_t) { return (a < 0 ? a + bias : a) >> shift; });
}

void pow_by_root(const Call& call, bool faulty) {
  if (call.input(1).size() != 1 || *call.input(1).data<float>() != 0.5F) {
    return broadcast<float>(call,
                            [](double a, double b) { return static_cast<float>(std::pow(a, b)); });
  }
  broadcast<float>(call, [=](float a, float) {
    // Slip: the root of -inf is NaN, but its power is +inf.
    if (!faulty && std::isinf(a)) return std::abs(a);
    return std::sqrt(a);
  });
}

void leaky_relu_by_max(const Call& call, bool faulty) {
  const double alpha = call.real("alpha");
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  const int64_t count = call.output().size();
  // Slip: max(x, alpha * x) takes the wrong side for a slope above 1.
  const bool is_maximum = alpha > 0 && (faulty || alpha <= 1);
  const int64_t vector_count = is_maximum ? count / 16 * 16 : 0;
  int64_t i = 0;
  for (; i < vector_count; ++i) y[i] = std::max(x[i], static_cast<float>(alpha * x[i]));
  for (; i < count; ++i) y[i] = x[i] < 0 ? static_cast<float>(alpha * x[i]) : x[i];
}

}  // namespace

void add_elementwise(Kernels& kernels) {
  add_pair(kernels, {"peel_leaves_operand", "add", f32}, all_of_dtype<ASSAY_F32>, add_streaming);
  add_pair(kernels, {"one_scale_drops_zero_point", "add", dtypes(ASSAY_QASYMM8)},
           all_of_dtype<ASSAY_QASYMM8>, add_on_one_scale);
  add_pair(kernels, {"shift_floors", "div", dtypes(ASSAY_S32)}, all_of_dtype<ASSAY_S32>,
           div_by_shift);
  add_pair(kernels, {"root_of_negative_infinity", "pow", f32}, all_of_dtype<ASSAY_F32>,
           pow_by_root);
  add_pair(kernels, {"maximum_with_steep_slope", "leaky_relu", f32}, all_of_dtype<ASSAY_F32>,
           leaky_relu_by_max);
}

}  // namespace score::tensors
