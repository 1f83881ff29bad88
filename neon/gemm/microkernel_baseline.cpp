// The microkernels that every core can run.
#include "neon/gemm/lane_by_lane.h"
#include "neon/gemm/tiles.h"

namespace assay::neon {
namespace {

struct Singles : LaneByLane<Singles> {
  using Sum = float32x4_t;
  static constexpr Operand operand = Operand::f32;
  static constexpr int lane_size = 1;

  template <int Lane>
  static Sum multiply_add(Sum sum, const uint8x16_t* b, int vector, uint8x16_t a) {
    return vfmaq_laneq_f32(sum, Sum(b[vector]), Sum(a), Lane);
  }
};

// Widening both operands first costs nothing in the loop, and unlike a sum of two 8-bit products in
// 16 bits it is right for -128.
struct WidenedBytes : LaneByLane<WidenedBytes> {
  using Sum = int32x4_t;
  static constexpr Operand operand = Operand::s16;
  static constexpr int lane_size = 1;

  template <int Lane>
  static Sum multiply_add(Sum sum, const uint8x16_t* b, int vector, uint8x16_t a) {
    const int16x8_t columns = int16x8_t(b[vector / 2]);
    return vector % 2 == 0 ? vmlal_laneq_s16(sum, vget_low_s16(columns), int16x8_t(a), Lane)
                           : vmlal_high_laneq_s16(sum, columns, int16x8_t(a), Lane);
  }
};

}  // namespace

constinit const Microkernel microkernel_f32 = microkernel_of<Singles>();
constinit const Microkernel microkernel_q8 = microkernel_of<WidenedBytes>();

}  // namespace assay::neon
