#include "neon/lowbit/row_loop.h"

namespace assay::neon {
namespace {

// No activation is -128, so the sum of two products fits in 16 bits.
template <Packing Kind, int StepDepth>
struct WideningProducts {
  // Two lanes for each column.
  struct Sum {
    int32x4_t low, high;
  };

  static void start(Sum (&sums)[4]) {
    unroll<4>([&](int i) { sums[i] = {vdupq_n_s32(0), vdupq_n_s32(0)}; });
  }
  static void hold(Sum (&)[4]) {}
  static Sum add(Sum sum, const int8x16_t (&weights)[4], int8x16_t activations) {
    unroll<2>([&](auto pair) {
      const auto first = int8x16_t(vdupq_laneq_s32(int32x4_t(activations), 2 * pair));
      const auto second = int8x16_t(vdupq_laneq_s32(int32x4_t(activations), 2 * pair + 1));
      const int8x16_t &early = weights[2 * pair], &late = weights[2 * pair + 1];
      const int16x8_t low = vmull_s8(vget_low_s8(early), vget_low_s8(first));
      const int16x8_t high = vmull_high_s8(early, first);
      sum.low = vpadalq_s16(sum.low, vmlal_s8(low, vget_low_s8(late), vget_low_s8(second)));
      sum.high = vpadalq_s16(sum.high, vmlal_high_s8(high, late, second));
    });
    return sum;
  }
  static float32x4_t value_of(Sum sum) {
    const int32x4_t total = vpaddq_s32(sum.low, sum.high);
    if constexpr (gain_bits_of(Kind) == 0) {
      return vcvtq_f32_s32(total);
    } else {
      return vcvtq_n_f32_s32(total, gain_bits_of(Kind));
    }
  }
};

}  // namespace

DotLoops baseline_dot_loops() { return {.row_loop = row_loop_of<WideningProducts>}; }

}  // namespace assay::neon
