// reduce_mean and reduce_max.
#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/fast_paths/tensors/loops.h"
#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

// x as [outer, length, inner] around its reduced axes. All 0 unless those are adjacent.
struct Adjacent {
  explicit Adjacent(const Call& call) {
    const Tensor x = call.input(0);
    const auto axes = call.integers("axes");
    if (axes.empty() || axes.back() - axes.front() + 1 != std::ssize(axes)) return;
    const int first = static_cast<int>(axes.front());
    const int end = static_cast<int>(axes.back()) + 1;
    outer = x.size(0, first);
    length = x.size(first, end);
    inner = x.size(end, x.rank());
  }

  int64_t outer = 0;
  int64_t length = 0;
  int64_t inner = 0;
};

template <typename Total, typename T, typename Combine>
std::vector<Total> reduce(const Call& call, const T* x, Total identity, Combine combine) {
  const Tensor input = call.input(0);
  const auto axes = call.integers("axes");
  std::vector<Total> totals(call.output().size(), identity);
  if (input.size() == 0) return totals;
  Strides strides = {};
  int64_t stride = 1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    strides[axis] = stride;
    stride *= input.dim(axis);
  }
  walk(input.shape(), strides, {},
       [&](int64_t from, int64_t to, int64_t) { totals[to] = combine(totals[to], x[from]); });
  return totals;
}

double slice_length(const Call& call) {
  const int64_t length = call.input(0).size() / call.output().size();
  return static_cast<double>(length);
}

void mean_in_column_tiles(const Call& call, bool faulty) {
  constexpr int64_t default_tile = 64;
  const int64_t tile = call.tuning(0);
  const auto [outer, length, inner] = Adjacent(call);
  const double count = slice_length(call);
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  if (inner < 16) {
    for (const double sum : reduce(call, x, 0.0, std::plus<>()))
      *y++ = static_cast<float>(sum / count);
    return;
  }
  std::vector<double> sums(tile);
  // Slip: only as many sums are cleared as the default tile has.
  const int64_t cleared = faulty ? std::min(tile, default_tile) : tile;
  for (int64_t batch = 0; batch < outer; ++batch, x += length * inner) {
    for (int64_t left = 0; left < inner; left += tile) {
      const int64_t width = std::min(tile, inner - left);
      std::fill_n(sums.begin(), cleared, 0.0);
      for (int64_t row = 0; row < length; ++row) {
        for (int64_t i = 0; i < width; ++i) sums[i] += x[row * inner + left + i];
      }
      for (int64_t i = 0; i < width; ++i) *y++ = static_cast<float>(sums[i] / count);
    }
  }
}

void quantized_mean_domain(const Call& call) {
  all_of_dtype<ASSAY_QASYMM8>(call);
  require(call.input(0).size() > 0, "a mean of nothing");
}

// Sums columns in 16-bit lanes, which are widened after every `batch_rows` rows.
std::vector<int64_t> column_sums(const uint8_t* x, const Adjacent& shape, int64_t batch_rows) {
  const auto [outer, length, inner] = shape;
  std::vector<int64_t> sums(outer * inner);
  std::vector<uint16_t> lanes(inner);
  for (int64_t image = 0; image < outer; ++image) {
    for (int64_t first = 0; first < length; first += batch_rows) {
      std::ranges::fill(lanes, 0);
      for (int64_t row = first; row < std::min(first + batch_rows, length); ++row, x += inner) {
        for (int64_t i = 0; i < inner; ++i) lanes[i] = static_cast<uint16_t>(lanes[i] + x[i]);
      }
      for (int64_t i = 0; i < inner; ++i) sums[image * inner + i] += lanes[i];
    }
  }
  return sums;
}

void mean_in_16_bit_lanes(const Call& call, bool faulty) {
  const Adjacent shape(call);
  const uint8_t* x = call.input(0).data<uint8_t>();
  // Slip: the batch is sized for signed values, whose magnitude is at most 128.
  const int64_t batch_rows = UINT16_MAX / (faulty ? 128 : UINT8_MAX);
  const std::vector<int64_t> sums = shape.inner >= 16 ? column_sums(x, shape, batch_rows)
                                                      : reduce(call, x, int64_t{0}, std::plus<>());
  const double count = slice_length(call);
  const double zero_sum = count * call.input(0).zero_point();
  const double ratio = double{call.input(0).scale()} / call.output().scale() / count;
  const int32_t zero_point = call.output().zero_point();
  uint8_t* y = call.output().data<uint8_t>();
  for (const int64_t sum : sums)
    *y++ = to_stored<uint8_t>((static_cast<double>(sum) - zero_sum) * ratio, zero_point);
}

// Without f16 arithmetic, rows are compared as integers that sort as their values do.
void max_by_integer_keys(const Call& call, bool faulty) {
  constexpr int sign = 0x8000;
  constexpr int infinity = 0x7C00;
  const auto [outer, length, inner] = Adjacent(call);
  if (inner != 1 || length < 32) {
    const Floats values = load(call.input(0));
    return store(call.output(), reduce(call, values.data(), -INFINITY, max_with_nan));
  }
  const uint16_t* x = call.input(0).data<uint16_t>();
  uint16_t* y = call.output().data<uint16_t>();
  for (int64_t row = 0; row < outer; ++row, x += length) {
    int best = -sign;
    for (int64_t i = 0; i < length; ++i) {
      const int magnitude = x[i] & ~sign;
      // Slip: a NaN with its sign bit set sorts below -inf.
      const bool is_negative = (x[i] & sign) != 0 && (faulty || magnitude <= infinity);
      best = std::max(best, is_negative ? -magnitude : magnitude);
    }
    y[row] = static_cast<uint16_t>(best < 0 ? sign | -best : best);
  }
}

}  // namespace

void add_reductions(Kernels& kernels) {
  add_pair(kernels,
           {.name = "wide_tile_half_cleared",
            .op = "reduce_mean",
            .dtypes = f32,
            .tunables = {{"tile", {64, 32, 128}}}},
           all_of_dtype<ASSAY_F32>, mean_in_column_tiles);
  add_pair(kernels, {"lanes_widened_late", "reduce_mean", dtypes(ASSAY_QASYMM8)},
           quantized_mean_domain, mean_in_16_bit_lanes);
  add_pair(kernels, {"negative_nan_sorts_low", "reduce_max", f16}, all_of_dtype<ASSAY_F16>,
           max_by_integer_keys);
}

}  // namespace score::tensors
