// How reductions read each dtype. A source gives vectors of `lanes` elements.
#pragma once

#include "neon/vector/bytes.h"
#include "neon/vector/integers.h"

namespace assay::neon {

template <typename Vector>
struct Four {
  Vector a, b, c, d;
};

// Adds the loads to Self, which has expand(bytes) for the first `Lanes` elements in a vector.
template <typename Self, typename Element, typename LaneVector, int64_t Lanes>
struct SourceBase {
  using Stored = Element;
  using Vector = LaneVector;
  static constexpr int64_t lanes = Lanes;

  [[gnu::always_inline]] Vector load(const Stored* x) const {
    if constexpr (lanes * sizeof(Stored) == 16) {
      return self().expand(load_vector<uint8x16_t>(x));
    } else {
      return load_first(x, lanes);
    }
  }
  // `count` is below lanes.
  [[gnu::always_inline]] Vector load_first(const Stored* x, int64_t count) const {
    return self().expand(load_bytes(x, count * sizeof(Stored)));
  }
  [[gnu::always_inline]] Four<Vector> load_four(const Stored* x) const {
    return {load(x), load(x + lanes), load(x + 2 * lanes), load(x + 3 * lanes)};
  }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

// Elements as they are stored.
template <typename T, typename Vector>
struct Plain : SourceBase<Plain<T, Vector>, T, Vector, 16 / sizeof(T)> {
  static Vector expand(uint8x16_t bytes) { return as<Vector>(bytes); }
  [[gnu::always_inline]] static Four<Vector> load_four(const T* x) {
    const uint8x16x4_t all = vld1q_u8_x4(reinterpret_cast<const uint8_t*>(x));
    return {expand(all.val[0]), expand(all.val[1]), expand(all.val[2]), expand(all.val[3])};
  }
};
using F32Source = Plain<float, float32x4_t>;
using S32Source = Plain<int32_t, int32x4_t>;

struct F16Source : SourceBase<F16Source, Half, float32x4_t, 4> {
  static Vector expand(uint8x16_t bytes) {
    return vcvt_f32_f16(as<float16x4_t>(vget_low_u8(bytes)));
  }
  static Four<Vector> load_four(const Half* x) {
    const float16x8_t low = vld1q_f16(x), high = vld1q_f16(x + 8);
    return {vcvt_f32_f16(vget_low_f16(low)), vcvt_high_f32_f16(low),
            vcvt_f32_f16(vget_low_f16(high)), vcvt_high_f32_f16(high)};
  }
};

struct BF16Source : SourceBase<BF16Source, BFloat16, float32x4_t, 4> {
  static Vector expand(uint8x16_t bytes) {
    return from_bits(vshll_n_u16(as<uint16x4_t>(vget_low_u8(bytes)), 16));
  }
  static Four<Vector> load_four(const BFloat16* x) {
    const auto low = load_vector<uint16x8_t>(x), high = load_vector<uint16x8_t>(x + 8);
    return {from_bits(vshll_n_u16(vget_low_u16(low), 16)), from_bits(vshll_high_n_u16(low, 16)),
            from_bits(vshll_n_u16(vget_low_u16(high), 16)), from_bits(vshll_high_n_u16(high, 16))};
  }
};

struct WideningSource : SourceBase<WideningSource, int32_t, int64x2_t, 2> {
  static Vector expand(uint8x16_t bytes) { return vmovl_s32(as<int32x2_t>(vget_low_u8(bytes))); }
};

// Quantized bytes as their real values.
template <typename T>
struct RealSource : SourceBase<RealSource<T>, T, float32x4_t, 4> {
  using Bytes = std::conditional_t<std::is_signed_v<T>, int8x16_t, uint8x16_t>;
  float scale;
  int32_t zero_point;

  float32x4_t expand(uint8x16_t bytes) const {
    return real(widen(centered(as<Bytes>(bytes), zero_point)).a);
  }
  [[gnu::always_inline]] Four<float32x4_t> load_four(const T* x) const {
    const Integers values = load16(x, zero_point);
    return {real(values.a), real(values.b), real(values.c), real(values.d)};
  }
  float32x4_t real(int32x4_t x) const { return vcvtq_f32_s32(x) * scale; }
};

// Bytes as 32-bit integers.
template <typename T>
struct ByteSource : SourceBase<ByteSource<T>, T, int32x4_t, 4> {
  static int32x4_t expand(uint8x16_t bytes) {
    return widen(centered(as<typename RealSource<T>::Bytes>(bytes), 0)).a;
  }
  static Four<int32x4_t> load_four(const T* x) {
    const Integers values = load16(x, 0);
    return {values.a, values.b, values.c, values.d};
  }
};

}  // namespace assay::neon
