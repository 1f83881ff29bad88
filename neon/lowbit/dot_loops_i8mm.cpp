#include "neon/lowbit/tile_loop.h"

namespace assay::neon {
namespace {

// SMMLA gives 2 rows by 2 columns. Vector 4p + 2h + g holds the rows 2p and 2p + 1 of the columns
// 4g + 2h and the next.
struct TileMatrices {
  static constexpr LevelForm levels = LevelForm::paired;

  template <int Rows>
  static void add(int32x4_t (&dots)[2 * Rows], int group, const int8x16_t (&weights)[4],
                  const int8x16_t (&activations)[Rows]) {
    unroll<2>([&](int half) {
      unroll<Rows>([&](int i) {
        const int row_pair = i / 2, column_pair = i % 2;
        int32x4_t& dot = dots[4 * row_pair + 2 * column_pair + group];
        dot = vmmlaq_s32(dot, activations[Rows / 2 * half + row_pair],
                         weights[2 * half + column_pair]);
      });
    });
  }

  // Each pair of columns, twice. LD4R counts as four loads, which a pair of rows cannot spare.
  struct ColumnFactors {
    float64x2_t val[4];
  };
  template <int Rows>
  static ColumnFactors take_columns(const std::byte*& next) {
    if constexpr (Rows == 2) {
      float64x2_t eight[2];
      take_into<2>(next, factor_row_bytes, eight);
      const float64x2_t low = eight[0], high = eight[1];
      return {vzip1q_f64(low, low), vzip2q_f64(low, low), vzip1q_f64(high, high),
              vzip2q_f64(high, high)};
    } else {
      const float64x2x4_t pairs = vld4q_dup_f64(reinterpret_cast<const double*>(next));
      next += factor_row_bytes;
      return {pairs.val[0], pairs.val[1], pairs.val[2], pairs.val[3]};
    }
  }

  template <int Vector>
  static float32x4_t of_rows(const float32x4_t* factors) {
    return factors[Vector / 4];
  }
  template <int Vector>
  static float32x4_t of_columns(const ColumnFactors& factors) {
    return float32x4_t(factors.val[Vector % 2 * 2 + Vector / 2 % 2]);
  }
  template <int Vectors>
  static void exchange(float32x4_t (&sums)[Vectors]) {
    unroll<Vectors / 2>([&](int i) {
      float32x4_t &first = sums[i / 2 * 4 + i % 2], &second = sums[i / 2 * 4 + i % 2 + 2];
      const auto low = float32x4_t(vzip1q_f64(float64x2_t(first), float64x2_t(second)));
      second = float32x4_t(vzip2q_f64(float64x2_t(first), float64x2_t(second)));
      first = low;
    });
  }
};

}  // namespace

DotLoops i8mm_dot_loops() {
  return {.row_loop = dotprod_dot_loops().row_loop, .tile_loops = tile_loops_of<TileMatrices>};
}

}  // namespace assay::neon
