#include "neon/lowbit/row_loop.h"
#include "neon/lowbit/tile_loop.h"

namespace assay::neon {
namespace {

struct RowDots {
  using Sum = int32x4_t;

  static Sum add(Sum sum, const int8x16_t (&weights)[4], int8x16_t activations) {
    unroll<4>([&](auto lane) { sum = vdotq_laneq_s32(sum, weights[lane], activations, lane); });
    return sum;
  }
  static int32x4_t total(Sum sum) { return sum; }
};

// Vector 2r + g holds the columns 4g to 4g + 3 of row r.
struct TileDots {
  static void add(int32x4_t (&dots)[8], int group, const int8x16_t (&weights)[4],
                  const int8x16_t (&activations)[4]) {
    unroll<4>([&](auto lane) {
      unroll<rows_in_tile>([&](auto row) {
        int32x4_t& dot = dots[2 * row + group];
        dot = vdotq_laneq_s32(dot, weights[lane], activations[lane / 2 * 2 + row / 2],
                              row % 2 * 2 + lane % 2);
      });
    });
  }

  template <int Vector>
  static float32x4_t of_rows(float32x4_t factors) {
    return vdupq_laneq_f32(factors, Vector / 2);
  }
  template <int Vector>
  static float32x4_t of_columns(const float32x4_t (&factors)[2]) {
    return factors[Vector % 2];
  }
  static void exchange(float32x4_t (&)[8]) {}
};

}  // namespace

DotLoops dotprod_dot_loops() {
  return {.row_loop = row_loop_of<RowDots>, .tile_loop = tile_loop_of<TileDots>};
}

}  // namespace assay::neon
