#include "neon/window/pooling_loops.h"

#include "neon/vector/integers.h"
#include "neon/window/pooling_tiles.h"

namespace assay::neon {
namespace {

template <typename Stored, bool Average>
struct Floats {
  static constexpr int vectors = 4 / sizeof(Stored);
  struct State {
    float32x4_t val[vectors];
  };

  explicit Floats(const PoolingRun& run) : divisor(splat(run.divisor)) {}

  State start() const {
    State state;
    unroll<vectors>([&](int i) { state.val[i] = splat(Average ? 0 : -__builtin_inff()); });
    return state;
  }
  static void add(State& state, uint8x16_t bytes) {
    unroll<vectors>([&](int i) {
      const float32x4_t x = widened(bytes, i);
      state.val[i] = Average ? state.val[i] + x : vmaxq_f32(state.val[i], x);
    });
  }
  uint8x16_t finish(State state) const {
    if (Average) unroll<vectors>([&](int i) { state.val[i] /= divisor; });
    if constexpr (std::is_same_v<Stored, float>) {
      return uint8x16_t(state.val[0]);
    } else if constexpr (std::is_same_v<Stored, Half>) {
      return uint8x16_t(vcvt_high_f16_f32(vcvt_f16_f32(state.val[0]), state.val[1]));
    } else {
      return uint8x16_t(vcombine_u16(to_bf16(state.val[0]), to_bf16(state.val[1])));
    }
  }

  static float32x4_t widened(uint8x16_t bytes, int half) {
    if constexpr (std::is_same_v<Stored, float>) {
      return float32x4_t(bytes);
    } else if constexpr (std::is_same_v<Stored, Half>) {
      const auto x = float16x8_t(bytes);
      return half == 0 ? vcvt_f32_f16(vget_low_f16(x)) : vcvt_high_f32_f16(x);
    } else {
      const auto x = uint16x8_t(bytes);
      return from_bits(half == 0 ? vshll_n_u16(vget_low_u16(x), 16) : vshll_high_n_u16(x, 16));
    }
  }

  float32x4_t divisor;
};

// Adds the low and the high 8 bytes to 16-bit sums, which may wrap.
template <bool Signed>
void add_widened(Pair<uint16x8_t>& sums, uint8x16_t bytes) {
  if constexpr (Signed) {
    sums.val[0] = uint16x8_t(vaddw_s8(int16x8_t(sums.val[0]), vget_low_s8(int8x16_t(bytes))));
    sums.val[1] = uint16x8_t(vaddw_high_s8(int16x8_t(sums.val[1]), int8x16_t(bytes)));
  } else {
    sums.val[0] = vaddw_u8(sums.val[0], vget_low_u8(bytes));
    sums.val[1] = vaddw_high_u8(sums.val[1], bytes);
  }
}

// From sums of stored - zero_point to the output's stored values.
struct Requantizer {
  Requantizer(const PoolingRun& run, float divisor)
      : scale(splat(run.scale / divisor)), limits(run.finish) {}

  uint8x16_t operator()(const Integers& sums) const {
    const int32x4_t all[] = {sums.a, sums.b, sums.c, sums.d};
    const float32x4_t scales[] = {scale, scale};
    return to_stored(to_steps(all, scales, limits), to_steps(all + 2, scales, limits), limits);
  }

  float32x4_t scale;
  Finish limits;
};

// For windows of up to 128 taps, whose sums fit 16 bits.
template <bool Signed>
struct ShortSum {
  using State = Pair<uint16x8_t>;

  ShortSum(const PoolingRun& run, int64_t taps, float divisor)
      : first(vdupq_n_u16(static_cast<uint16_t>(-taps * run.zero_point))),
        requantize(run, divisor) {}
  explicit ShortSum(const PoolingRun& run) : ShortSum(run, run.height * run.width, run.divisor) {}

  State start() const { return {first, first}; }
  static void add(State& sums, uint8x16_t bytes) { add_widened<Signed>(sums, bytes); }
  uint8x16_t finish(State sums) const {
    return requantize(widen(int16x8_t(sums.val[0]), int16x8_t(sums.val[1])));
  }

  uint16x8_t first;
  Requantizer requantize;
};

template <bool Signed>
struct LongSum {
  using State = Integers;

  explicit LongSum(const PoolingRun& run)
      : first(vdupq_n_s32(static_cast<int32_t>(-run.height * run.width * run.zero_point))),
        requantize(run, run.divisor) {}

  State start() const { return {first, first, first, first}; }
  static void add(State& sums, uint8x16_t bytes) {
    const int16x8_t low =
        Signed ? vmovl_s8(vget_low_s8(int8x16_t(bytes))) : int16x8_t(vmovl_u8(vget_low_u8(bytes)));
    const int16x8_t high =
        Signed ? vmovl_high_s8(int8x16_t(bytes)) : int16x8_t(vmovl_high_u8(bytes));
    sums = {vaddw_s16(sums.a, vget_low_s16(low)), vaddw_high_s16(sums.b, low),
            vaddw_s16(sums.c, vget_low_s16(high)), vaddw_high_s16(sums.d, high)};
  }
  uint8x16_t finish(const State& sums) const { return requantize(sums); }

  int32x4_t first;
  Requantizer requantize;
};

template <bool Signed, bool Requantizes>
struct LargestByte {
  using State = uint8x16_t;

  explicit LargestByte(const PoolingRun& run) : one_tap(run, 1, 1) {}

  static State start() { return vdupq_n_u8(Signed ? 0x80 : 0); }
  static void add(State& largest, uint8x16_t bytes) {
    largest = Signed ? uint8x16_t(vmaxq_s8(int8x16_t(largest), int8x16_t(bytes)))
                     : vmaxq_u8(largest, bytes);
  }
  uint8x16_t finish(State largest) const {
    if (!Requantizes) return largest;
    auto sums = one_tap.start();
    one_tap.add(sums, largest);
    return one_tap.finish(sums);
  }

  ShortSum<Signed> one_tap;
};

template <bool Average>
PoolingLoop float_loop(AssayDType dtype) {
  if (dtype == ASSAY_F32) return pool<Floats<float, Average>>;
  return dtype == ASSAY_F16 ? pool<Floats<Half, Average>> : pool<Floats<BFloat16, Average>>;
}

template <bool Signed>
PoolingLoop byte_max_loop(bool requantizes) {
  return requantizes ? pool<LargestByte<Signed, true>> : pool<LargestByte<Signed, false>>;
}

template <bool Signed>
PoolingLoop byte_average_loop(int64_t taps) {
  return taps <= 128 ? pool<ShortSum<Signed>> : pool<LongSum<Signed>>;
}

}  // namespace

PoolingLoop max_loop(AssayDType dtype, bool requantizes) {
  if (dtype == ASSAY_QASYMM8) return byte_max_loop<false>(requantizes);
  return dtype == ASSAY_QASYMM8_SIGNED ? byte_max_loop<true>(requantizes)
                                       : float_loop<false>(dtype);
}

PoolingLoop average_loop(AssayDType dtype, int64_t taps) {
  if (dtype == ASSAY_QASYMM8) return byte_average_loop<false>(taps);
  return dtype == ASSAY_QASYMM8_SIGNED ? byte_average_loop<true>(taps) : float_loop<true>(dtype);
}

}  // namespace assay::neon
