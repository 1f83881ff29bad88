#include "neon/gemm/stretches.h"

#include <algorithm>

#include "neon/gemm/vectors.h"

namespace assay::neon {
namespace {

void skip_lanes(const Microkernel& microkernel, Strip& strip, int64_t lanes) {
  strip.a.data += lanes * microkernel.lane_bytes() * (strip.packed ? packed_tile_rows : 1);
  strip.b += lanes * microkernel.panel_pitch();
  strip.lanes -= lanes;
}

// Adds the first `lanes` lanes to the initial sums, and leaves the result unfinished.
Strip stretch_of(Strip strip, int64_t lanes, Target sums) {
  strip.lanes = lanes;
  strip.output = sums;
  strip.finish = nullptr;
  return strip;
}

}  // namespace

void multiply_in_stretches(const Microkernel& microkernel, const Strip& strip, Target partial) {
  const int64_t lanes = stretch_bytes / microkernel.panel_pitch();
  // A short last stretch is not worth a pass, and one tile uses each lane only once.
  const int64_t most_lanes = lanes + lanes / 4;
  const int tile_rows = strip.packed ? packed_tile_rows : microkernel.tile_rows;
  if (strip.lanes <= most_lanes || strip.rows <= tile_rows) return microkernel.multiply(strip);
  Strip rest = strip;
  while (rest.lanes > most_lanes) {
    microkernel.multiply(stretch_of(rest, lanes, partial));
    skip_lanes(microkernel, rest, lanes);
    rest.initial = partial;
  }
  microkernel.multiply(rest);
}

void sum_wide(const Strip& strip, std::byte* partial, std::byte* totals) {
  const Microkernel& microkernel = microkernel_q8;
  const int64_t pairs_per_row = microkernel.columns / 2;
  const int64_t pairs = strip.rows * pairs_per_row;
  auto* const sums = reinterpret_cast<int32_t*>(partial);
  auto* const wide = reinterpret_cast<int64_t*>(totals);
  const auto* const bias = reinterpret_cast<const int32_t*>(strip.initial.data);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    vst1q_s64(wide + 2 * pair, vmovl_s32(vld1_s32(bias + pair % pairs_per_row * 2)));
  }

  const std::byte zeros[panel_sum_bytes] = {};
  Strip rest = strip;
  rest.initial = {zeros, 0};
  while (rest.lanes > 0) {
    const int64_t lanes = std::min(rest.lanes, stretch_bytes / microkernel.panel_pitch());
    microkernel.multiply(stretch_of(rest, lanes, {partial, panel_sum_bytes}));
    skip_lanes(microkernel, rest, lanes);
    for (int64_t at = 0; at < 2 * pairs; at += 2) {
      vst1q_s64(wide + at, vaddw_s32(vld1q_s64(wide + at), vld1_s32(sums + at)));
    }
  }
}

// Scales here, and leaves clamping and storing to a call with no lanes and scales of 1.
void requantize_wide(const Strip& strip, std::byte* partial, const std::byte* totals) {
  const Microkernel& microkernel = microkernel_q8;
  const int64_t pairs_per_row = microkernel.columns / 2;
  auto* const sums = reinterpret_cast<int32_t*>(partial);
  const auto* const wide = reinterpret_cast<const int64_t*>(totals);
  for (int64_t pair = 0; pair < strip.rows * pairs_per_row; ++pair) {
    const float64x2_t scales = vcvt_f64_f32(vld1_f32(strip.scales + pair % pairs_per_row * 2));
    const float64x2_t steps = vcvtq_f64_s64(vld1q_s64(wide + 2 * pair)) * scales;
    vst1_s32(sums + 2 * pair, vqmovn_s64(vcvtnq_s64_f64(steps)));
  }
  float ones[panel_sum_bytes / sizeof(float)];
  std::fill_n(ones, microkernel.columns, 1.0F);
  Strip rest = strip;
  rest.lanes = 0;
  rest.initial = {partial, panel_sum_bytes};
  rest.scales = ones;
  microkernel.multiply(rest);
}

}  // namespace assay::neon
