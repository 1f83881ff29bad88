#include "neon/gemm/lane_by_lane.h"
#include "neon/gemm/tiles.h"

namespace assay::neon {
namespace {

struct Halves : LaneByLane<Halves> {
  using Sum = float16x8_t;
  static constexpr Operand operand = Operand::f16;
  static constexpr int lane_size = 1;

  template <int Lane>
  static Sum multiply_add(Sum sum, const uint8x16_t* b, int vector, uint8x16_t a) {
    // Given vfmaq_laneq_f16, GCC 12 moves each lane to a register of its own, and spills.
    asm("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(b[vector]), "x"(a), "i"(Lane));
    return sum;
  }
};

}  // namespace

constinit const Microkernel microkernel_fp16 = microkernel_of<Halves>();

}  // namespace assay::neon
