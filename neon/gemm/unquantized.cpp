#include "neon/gemm/unquantized.h"

#include <algorithm>

#include "neon/gemm/vectors.h"

namespace assay::neon {
namespace {

using neon::clamped;
using Wide = Pair<float64x2_t>;

// f64 holds every sum exactly.
Wide scaled(int64x2_t low, int64x2_t high, float32x4_t scales) {
  return {vcvtq_f64_s64(low) * vcvt_f64_f32(vget_low_f32(scales)),
          vcvtq_f64_s64(high) * vcvt_high_f64_f32(scales)};
}

// Rounding is monotonic, so clamping to the rounded limits is rounding the clamped value.
int32x4_t clamped(int32x4_t x, const Finish& finish) {
  const int32x4_t low = vcvtnq_s32_f32(vdupq_n_f32(finish.low));
  const int32x4_t high = vcvtnq_s32_f32(vdupq_n_f32(finish.high));
  return vminq_s32(vmaxq_s32(x, low), high);
}

int32x4_t to_integers(Wide x) {
  return vqmovn_high_s64(vqmovn_s64(vcvtnq_s64_f64(x.val[0])), vcvtnq_s64_f64(x.val[1]));
}

// Stores results(row, column, scales), clamped, for each four columns of each row.
template <typename Results>
void store_each(const Strip& whole, int64_t columns, Results results) {
  const Strip strip = whole;  // copies, which no store can alias
  const Finish finish = *strip.finish;
  for (int64_t row = 0; row < strip.rows; ++row) {
    for (int64_t column = 0; column < columns; column += 4) {
      const auto four = results(row, column, vld1q_f32(strip.scales + column));
      store_vector(strip.output.at(row, 4 * column).data, clamped(four, finish));
    }
  }
}

}  // namespace

void finish_unquantized(const Strip& strip, Source sums, int64_t columns, bool integers) {
  const auto corrected = [sums, row_sums = strip.row_sums, zero_points = strip.b_zero_points](
                             int64_t row, int64_t column) {
    const auto sum = load_vector<uint32x4_t>(sums.at(row, 4 * column).data);
    if (row_sums == nullptr) return int32x4_t(sum);
    const auto row_sum = static_cast<uint32_t>(row_sums[row]);
    return int32x4_t(vmlsq_n_u32(sum, load_vector<uint32x4_t>(zero_points + column), row_sum));
  };
  if (!integers) {
    return store_each(strip, columns, [=](int64_t row, int64_t column, float32x4_t scales) {
      return vcvtq_f32_s32(corrected(row, column)) * scales;
    });
  }
  // As MatMulInteger's and ConvInteger's are.
  const bool is_unscaled =
      std::all_of(strip.scales, strip.scales + columns, [](float scale) { return scale == 1; });
  if (is_unscaled) {
    return store_each(strip, columns, [=](int64_t row, int64_t column, float32x4_t) {
      return corrected(row, column);
    });
  }
  store_each(strip, columns, [=](int64_t row, int64_t column, float32x4_t scales) {
    const int32x4_t sum = corrected(row, column);
    return to_integers(scaled(vmovl_s32(vget_low_s32(sum)), vmovl_high_s32(sum), scales));
  });
}

void finish_unquantized_wide(const Strip& strip, Source totals, int64_t columns, bool integers) {
  const auto reals = [totals](int64_t row, int64_t column, float32x4_t scales) {
    const std::byte* four = totals.at(row, 8 * column).data;
    return scaled(load_vector<int64x2_t>(four), load_vector<int64x2_t>(four + 16), scales);
  };
  if (integers) {
    return store_each(strip, columns, [=](auto... place) { return to_integers(reals(place...)); });
  }
  store_each(strip, columns, [=](auto... place) {
    const Wide x = reals(place...);
    return vcvt_high_f32_f64(vcvt_f32_f64(x.val[0]), x.val[1]);
  });
}

}  // namespace assay::neon
