#include "neon/window/depthwise_tiles.h"

namespace assay::neon {
namespace {

struct Singles : PlainColumns<float32x4_t, 2> {
  using Sum = float32x4_t;
  static constexpr Operand operand = Operand::f32;

  static void multiply_add(Sum* sums, const Vector* column, const Vector* weights) {
    sums[0] = vfmaq_f32(sums[0], column[0], weights[0]);
    sums[1] = vfmaq_f32(sums[1], column[1], weights[1]);
  }
};

struct WidenedBytes : PlainColumns<int16x8_t, 1> {
  using Sum = int32x4_t;
  static constexpr Operand operand = Operand::s16;

  static void multiply_add(Sum* sums, const Vector* column, const Vector* weights) {
    sums[0] = vmlal_s16(sums[0], vget_low_s16(*column), vget_low_s16(*weights));
    sums[1] = vmlal_high_s16(sums[1], *column, *weights);
  }
};

}  // namespace

constinit const DepthwiseLoops depthwise_f32 = depthwise_loops_of<Singles>();
constinit const DepthwiseLoops depthwise_q8 = depthwise_loops_of<WidenedBytes>();

}  // namespace assay::neon
