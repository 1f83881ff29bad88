#include "neon/lowbit/row_loop.h"
#include "neon/lowbit/tile_loop.h"

namespace assay::neon {
namespace {

template <Packing Kind, int StepDepth>
struct RowDots : Origin {
  using Sum = int32x4_t;

  RowDots() : Origin(gain_bits_of(Kind)) {}

  void start(Sum (&sums)[4]) {
    // A short step of bytes has few loads to spare.
    if constexpr (Kind == Packing::s8 && StepDepth == brick_depth) {
      start_by_copying(sums);
    } else {
      Origin::start(sums);
    }
  }

  static Sum add(Sum sum, const int8x16_t (&weights)[4], int8x16_t activations) {
    unroll<4>([&](auto lane) { sum = vdotq_laneq_s32(sum, weights[lane], activations, lane); });
    return sum;
  }
};

// Vector 2r + g holds the columns 4g to 4g + 3 of row r.
struct TileDots {
  static constexpr LevelForm levels = LevelForm::amplified;

  template <int Rows>
  static void add(int32x4_t (&dots)[2 * Rows], int group, const int8x16_t (&weights)[4],
                  const int8x16_t (&activations)[Rows]) {
    unroll<4>([&](auto lane) {
      unroll<Rows>([&](auto row) {
        int32x4_t& dot = dots[2 * row + group];
        dot = vdotq_laneq_s32(dot, weights[lane], activations[lane / 2 * (Rows / 2) + row / 2],
                              row % 2 * 2 + lane % 2);
      });
    });
  }

  using ColumnFactors = Pair<float32x4_t>;
  template <int Rows>
  static ColumnFactors take_columns(const std::byte*& next) {
    float32x4_t eight[2];
    take_into<2>(next, factor_row_bytes, eight);
    return {eight[0], eight[1]};
  }

  template <int Vector>
  static float32x4_t of_rows(const float32x4_t* factors) {
    return vdupq_laneq_f32(factors[Vector / 4], Vector & 2);
  }
  template <int Vector>
  static float32x4_t of_columns(const ColumnFactors& factors) {
    return factors.val[Vector % 2];
  }
  template <int Vectors>
  static void exchange(float32x4_t (&)[Vectors]) {}
};

}  // namespace

DotLoops dotprod_dot_loops() {
  return {.row_loop = row_loop_of<RowDots>,
          .tile_loops = tile_loops_of<TileDots>,
          .few_rows_loop = dotprod_few_rows_loop};
}

}  // namespace assay::neon
