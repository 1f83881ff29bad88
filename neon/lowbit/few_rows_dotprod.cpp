// The loop for 2 to 4 rows of int8 activations on signed 4-bit weights in long groups. So few rows
// do not repay unpacking a panel to memory, and a group's scale is applied only once.
#include <algorithm>

#include "neon/lowbit/dot_loops.h"
#include "neon/lowbit/origins.h"

namespace assay::neon {
namespace {

constexpr Packing packing = Packing::s4;
constexpr int64_t half_columns = panel_columns / 2;
constexpr int64_t packed_brick_bytes = half_columns * brick_depth / 2;
constexpr int step_bricks = activation_span / brick_depth;

// Eight columns of a panel. Vector 2r + g of any sums holds the columns 4g to 4g + 3 of row r.
template <int Rows>
struct HalfPanel {
  using Sums = float32x4_t[2 * Rows];

  const std::byte* codes;
  const std::byte* activations;
  const std::byte* row_scales;
  Origin origin;

  [[gnu::flatten]] void add_step(Sums& of_group) {
    int32x4_t dots[2 * rows_in_tile];
    origin.start(dots);
    unroll<step_bricks>([&](int index) {
      int8x16_t eights[Rows];  // two of them in each vector
      take_into<0>(activations, sizeof eights, eights);
      const std::byte* next = codes + 2 * index * packed_brick_bytes;
      const Brick<packing> brick(next);
      unroll<8>([&](auto vector) {
        constexpr int lane = vector % 4;
        const int8x16_t levels = brick.template amplified<vector>(int8x16_t{});
        unroll<Rows>([&](auto row) {
          constexpr int eight = lane / 2 * Rows + row;
          int32x4_t& dot = dots[2 * row + vector / 4];
          dot = vdotq_laneq_s32(dot, levels, eights[eight / 2], eight % 2 * 2 + lane % 2);
        });
      });
      Origin::hold(dots);
    });
    codes += 2 * step_bricks * packed_brick_bytes;

    float32x4_t scales[(Rows + 1) / 2];
    take_into<0>(row_scales, 2 * Rows * sizeof(float), scales);
    unroll<2 * Rows>([&](auto i) {
      of_group[i] = vfmaq_laneq_f32(of_group[i], origin.value_of(dots[i]), scales[i / 4], i & 2);
    });
  }
};

// Returns how many groups there were.
template <int Rows>
int64_t add_groups(HalfPanel<Rows> half, const PackedStretch& run, const float* scales,
                   Target sums) {
  int64_t left = run.weights.steps, groups = 0;
  for (int64_t steps = run.first_group_steps; steps != 0; steps = std::min(run.group_steps, left)) {
    left -= steps;
    float32x4_t of_group[2 * Rows];
    unroll<2 * Rows>([&](int i) { of_group[i] = splat(0); });
    do {
      half.add_step(of_group);
    } while (--steps != 0);
    const float32x4_t low = load4(scales), high = load4(scales + 4);
    scales += panel_columns;
    ++groups;
    unroll<Rows>([&](int row) {
      auto* totals = reinterpret_cast<float*>(sums.at(row).data);
      const float32x4_t first = vfmaq_f32(load4(totals), of_group[2 * row], low);
      const float32x4_t second = vfmaq_f32(load4(totals + 4), of_group[2 * row + 1], high);
      store4(totals, first), store4(totals + 4, second);
    });
  }
  return groups;
}

template <int Rows>
[[gnu::flatten]] void multiply_few_rows(const PackedStretch& stretch, const QuantizedRows& rows,
                                        Target sums) {
  order_memory();
  const PackedStretch run = stretch;  // a copy, which no store can alias
  const std::byte* codes = run.weights.codes;
  const float* scales = run.weights.scales;
  for (int64_t left = run.weights.panels; left != 0; --left) {
    int64_t groups = 0;
    for (int64_t half = 0; half < 2; ++half, sums.data += half_columns * sizeof(float)) {
      const HalfPanel<Rows> columns{.codes = codes + half * packed_brick_bytes,
                                    .activations = rows.codes,
                                    .row_scales = reinterpret_cast<const std::byte*>(rows.scales),
                                    .origin = Origin(gain_bits_of(packing))};
      groups = add_groups(columns, run, scales + half * half_columns, sums);
    }
    codes += run.weights.steps * 2 * step_bricks * packed_brick_bytes;
    scales += groups * panel_columns;
  }
}

}  // namespace

FewRowsLoop dotprod_few_rows_loop(const WeightForm& form, int64_t rows) {
  const bool suits = form.packing == packing && form.has_long_groups && !form.has_zero_points &&
                     form.step_depth == activation_span;
  if (!suits) return nullptr;
  if (rows == 2) return multiply_few_rows<2>;
  if (rows == 3) return multiply_few_rows<3>;
  if (rows == 4) return multiply_few_rows<4>;
  return nullptr;
}

}  // namespace assay::neon
