#include "neon/lowbit/tile_loop.h"

namespace assay::neon {
namespace {

float32x4_t low_pairs(float32x4_t a, float32x4_t b) {
  return float32x4_t(vzip1q_f64(float64x2_t(a), float64x2_t(b)));
}
float32x4_t high_pairs(float32x4_t a, float32x4_t b) {
  return float32x4_t(vzip2q_f64(float64x2_t(a), float64x2_t(b)));
}

// SMMLA gives 2 rows by 2 columns. Vector 4p + 2h + g holds the rows 2p and 2p + 1 of the columns
// 4g + 2h and the next.
struct TileMatrices {
  static void add(int32x4_t (&dots)[8], int group, const int8x16_t (&weights)[4],
                  const int8x16_t (&activations)[4]) {
    unroll<2>([&](int half) {
      unroll<4>([&](int i) {
        const int row_pair = i / 2, column_pair = i % 2;
        int32x4_t& dot = dots[4 * row_pair + 2 * column_pair + group];
        dot = vmmlaq_s32(dot, activations[2 * half + row_pair], weights[2 * half + column_pair]);
      });
    });
  }

  template <int Vector>
  static float32x4_t of_rows(float32x4_t factors) {
    return Vector < 4 ? vzip1q_f32(factors, factors) : vzip2q_f32(factors, factors);
  }
  template <int Vector>
  static float32x4_t of_columns(const float32x4_t (&factors)[2]) {
    const float32x4_t four = factors[Vector % 2];
    return Vector % 4 < 2 ? low_pairs(four, four) : high_pairs(four, four);
  }
  static void exchange(float32x4_t (&sums)[8]) {
    unroll<4>([&](int i) {
      float32x4_t &first = sums[i / 2 * 4 + i % 2], &second = sums[i / 2 * 4 + i % 2 + 2];
      const float32x4_t low = low_pairs(first, second);
      second = high_pairs(first, second);
      first = low;
    });
  }
};

// From vectors of 4 columns that are 4 deep, to 2 columns that are 8 deep.
[[gnu::flatten]] void pair_lanes(const std::byte* levels, int64_t bricks, std::byte* arranged) {
  for (; bricks != 0; --bricks, advance(arranged, 128)) {
    uint32x4_t lanes[8];
    take_vectors(levels, lanes);
    unroll<4>([&](int i) {
      store_vector(arranged + 32 * i, vzip1q_u32(lanes[2 * i], lanes[2 * i + 1]));
      store_vector(arranged + 32 * i + 16, vzip2q_u32(lanes[2 * i], lanes[2 * i + 1]));
    });
  }
}

}  // namespace

DotLoops i8mm_dot_loops() {
  return {.row_loop = dotprod_dot_loops().row_loop,
          .tile_loop = tile_loop_of<TileMatrices>,
          .arrange = pair_lanes};
}

}  // namespace assay::neon
