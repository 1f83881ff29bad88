#include "neon/gemm/lane_by_lane.h"
#include "neon/gemm/tiles.h"

namespace assay::neon {
namespace {

struct DotProducts : LaneByLane<DotProducts> {
  using Sum = int32x4_t;
  static constexpr Operand operand = Operand::s8;
  static constexpr int lane_size = 4;

  template <int Lane>
  static Sum multiply_add(Sum sum, const uint8x16_t* b, int vector, uint8x16_t a) {
    return vdotq_laneq_s32(sum, int8x16_t(b[vector]), int8x16_t(a), Lane);
  }
};

}  // namespace

constinit const Microkernel microkernel_dotprod = microkernel_of<DotProducts>();

}  // namespace assay::neon
