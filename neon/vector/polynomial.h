// Horner's rule: c0 + x * (c1 + x * (c2 + ...)).
#pragma once

#include <array>

#include "neon/vector/quartet.h"

namespace assay::neon {

template <typename... Rest>
[[gnu::always_inline]] inline float32x4_t polynomial(float32x4_t x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return vfmaq_f32(splat(first), polynomial(x, rest...), x);
  }
}

// FMLA overwrites its addend, so each step needs a new copy of its coefficient. For a Quartet one
// load makes all four, and keeps them off the vector pipes.
template <float... Coefficient>
struct Horner {
  static constexpr int degree = sizeof...(Coefficient) - 1;
  static constexpr float coefficients[] = {Coefficient...};
  static constexpr int copies = 16;
  alignas(64) static constexpr auto addends = [] {
    std::array<float, size_t{degree} * copies> all = {};
    for (int i = 0; i < degree * copies; ++i) all[i] = coefficients[degree - 1 - i / copies];
    return all;
  }();

  // The last step is in the registers from Register on, and the others take turns with it.
  template <int Register, int Steps>
  [[gnu::always_inline]] static auto run(Quartet<float32x4_t> x, const std::byte*& next) {
    if constexpr (Steps == 0) {
      return splat(coefficients[degree]);
    } else {
      auto inner = run < Register ^ 4, Steps - 1 > (x, next);
      auto addend = take_quartet<Register, float32x4_t>(next, sizeof(x));
      return lanewise([](auto c, auto p, auto v) { return vfmaq_f32(c, p, v); }, addend, inner, x);
    }
  }
};

// For a vector or a Quartet. Two results that are alive at once should differ in Register / 8.
template <int Register, float... Coefficient, typename Lanes>
[[gnu::always_inline]] inline Lanes polynomial_of(Lanes x) {
  if constexpr (is_quartet<Lanes>) {
    using Steps = Horner<Coefficient...>;
    const auto* next = reinterpret_cast<const std::byte*>(Steps::addends.data());
    return Steps::template run<Register, Steps::degree>(x, next);
  } else {
    return polynomial(x, Coefficient...);
  }
}

// The usual two choices of Register.
inline constexpr int early_registers = 20;
inline constexpr int late_registers = 24;

}  // namespace assay::neon
