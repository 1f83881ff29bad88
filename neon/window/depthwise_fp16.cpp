#include "neon/window/depthwise_tiles.h"

namespace assay::neon {
namespace {

struct Halves : PlainColumns<float16x8_t, 2> {
  using Sum = float16x8_t;
  static constexpr Operand operand = Operand::f16;

  static void multiply_add(Sum* sums, const Vector* column, const Vector* weights) {
    sums[0] = vfmaq_f16(sums[0], column[0], weights[0]);
    sums[1] = vfmaq_f16(sums[1], column[1], weights[1]);
  }
};

}  // namespace

constinit const DepthwiseLoops depthwise_fp16 = depthwise_loops_of<Halves>();

}  // namespace assay::neon
