#include "neon/window/depthwise_tiles.h"

namespace assay::neon {
namespace {

// A lane holds one channel of three rows. Its fourth byte meets a weight of 0.
struct DotProducts {
  using Sum = int32x4_t;
  using Vector = int8x16_t;
  static constexpr Operand operand = Operand::s8;
  static constexpr int band_rows = 3;
  static constexpr int vectors = 2;

  // The low halves of two vectors, interleaved. An intrinsic would first clear the high ones.
  static int16x8_t zip(int8x8_t first, int8x8_t second) {
    int16x8_t pairs;
    asm("zip1 %0.16b, %1.16b, %2.16b" : "=w"(pairs) : "w"(first), "w"(second));
    return pairs;
  }

  [[gnu::flatten]] static void take_column(const std::byte* (&rows)[band_rows], int64_t step,
                                           Vector* column) {
    int8x8_t bytes[band_rows];
    unroll<band_rows>([&](int row) { bytes[row] = take_part<int8x8_t>(rows[row], step); });
    const int16x8_t upper = zip(bytes[0], bytes[1]), lower = zip(bytes[2], bytes[2]);
    column[0] = Vector(vzip1q_s16(upper, lower));
    column[1] = Vector(vzip2q_s16(upper, lower));
  }

  static void multiply_add(Sum* sums, const Vector* column, const Vector* weights) {
    sums[0] = vdotq_s32(sums[0], column[0], weights[0]);
    sums[1] = vdotq_s32(sums[1], column[1], weights[1]);
  }
};

}  // namespace

constinit const DepthwiseLoops depthwise_dotprod = depthwise_loops_of<DotProducts>();

}  // namespace assay::neon
