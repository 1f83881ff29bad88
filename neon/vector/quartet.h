// Four vectors that go through a function side by side, and so share its loads and stores.
#pragma once

#include <type_traits>
#include <utility>

#include "neon/vector/bytes.h"
#include "neon/vector/consecutive.h"

namespace assay::neon {

// No local one is declared const: GCC 12 would keep it on the stack.
template <typename Vector>
struct Quartet {
  Vector val[4];
};

template <typename T>
inline constexpr bool is_quartet = false;
template <typename Vector>
inline constexpr bool is_quartet<Quartet<Vector>> = true;

// Anything but a Quartet stands for all four members.
template <int Index, typename T>
[[gnu::always_inline]] inline auto member(T x) {
  if constexpr (is_quartet<T>) {
    return x.val[Index];
  } else {
    return x;
  }
}

// function(x...), for each member if there is a Quartet among the x. A function that is written in
// such steps takes vectors and Quartets alike.
template <typename Function, typename... Arguments>
[[gnu::always_inline]] inline auto lanewise(Function function, Arguments... x) {
  if constexpr ((is_quartet<Arguments> || ...)) {
    return Quartet<decltype(function(member<0>(x)...))>{
        function(member<0>(x)...), function(member<1>(x)...), function(member<2>(x)...),
        function(member<3>(x)...)};
  } else {
    return function(x...);
  }
}

template <typename Vector>
[[gnu::always_inline]] inline auto operator+(Quartet<Vector> x, auto y) {
  return lanewise([](Vector a, auto b) { return a + b; }, x, y);
}
template <typename Vector>
[[gnu::always_inline]] inline auto operator-(Quartet<Vector> x, auto y) {
  return lanewise([](Vector a, auto b) { return a - b; }, x, y);
}
template <typename Vector>
[[gnu::always_inline]] inline auto operator*(Quartet<Vector> x, auto y) {
  return lanewise([](Vector a, auto b) { return a * b; }, x, y);
}

// Sixteen floats of any dtype, as f32.
template <typename Stored>
[[gnu::always_inline]] inline Quartet<float32x4_t> load_quartet(const Stored* x) {
  if constexpr (std::is_same_v<Stored, float>) {
    const float32x4x4_t all = vld1q_f32_x4(x);
    return {all.val[0], all.val[1], all.val[2], all.val[3]};
  } else if constexpr (std::is_same_v<Stored, Half>) {
    const float16x8_t low = vld1q_f16(x), high = vld1q_f16(x + 8);
    return {vcvt_f32_f16(vget_low_f16(low)), vcvt_high_f32_f16(low),
            vcvt_f32_f16(vget_low_f16(high)), vcvt_high_f32_f16(high)};
  } else {
    const auto low = load_vector<uint16x8_t>(x), high = load_vector<uint16x8_t>(x + 8);
    return {from_bits(vshll_n_u16(vget_low_u16(low), 16)), from_bits(vshll_high_n_u16(low, 16)),
            from_bits(vshll_n_u16(vget_low_u16(high), 16)), from_bits(vshll_high_n_u16(high, 16))};
  }
}

template <typename Stored>
[[gnu::always_inline]] inline void store_quartet(Stored* y, Quartet<float32x4_t> x) {
  if constexpr (std::is_same_v<Stored, Half>) {
    vst1q_f16(y, vcvt_high_f16_f32(vcvt_f16_f32(x.val[0]), x.val[1]));
    vst1q_f16(y + 8, vcvt_high_f16_f32(vcvt_f16_f32(x.val[2]), x.val[3]));
  } else {
    store4(y, x.val[0]), store4(y + 4, x.val[1]);
    store4(y + 8, x.val[2]), store4(y + 12, x.val[3]);
  }
}

template <int First, typename Vector>
[[gnu::always_inline]] inline Quartet<Vector> take_quartet(const std::byte*& source, int64_t step) {
  Quartet<Vector> x;
  take_into<First>(source, step, x.val);
  return x;
}

template <typename Vector, typename Function, int... Register, typename... Byte>
[[gnu::always_inline]] inline void map_in_registers(std::integer_sequence<int, Register...>,
                                                    std::byte* y, int64_t bytes, Function function,
                                                    const Byte*... x) {
  constexpr int64_t step = sizeof(Quartet<Vector>);
  order_memory();
  for (const std::byte* end = y + (bytes & -step); y != end;) {
    auto results = function(take_quartet<4 * Register, Vector>(x, step)...);
    put_from<0>(y, step, results.val);
  }
  order_memory();
  for (int64_t left = bytes & (step - 1); left > 0; left -= 16, y += 16, ((x += 16), ...)) {
    const auto result =
        function(as<Vector>(left >= 16 ? load_vector<uint8x16_t>(x) : load_bytes(x, left))...);
    left >= 16 ? store_vector(y, result) : store_bytes(y, as<uint8x16_t>(result), left);
  }
}

// y = function(x...) over runs of that many bytes. The function takes Vectors and Quartets of them,
// and captures nothing by reference. y may be one of the x.
template <typename Vector, typename Function, typename... Element>
[[gnu::always_inline]] inline void map_vectors(void* y, int64_t bytes, Function function,
                                               const Element*... x) {
  map_in_registers<Vector>(std::make_integer_sequence<int, sizeof...(x)>(),
                           static_cast<std::byte*>(y), bytes, function,
                           reinterpret_cast<const std::byte*>(x)...);
}

}  // namespace assay::neon
