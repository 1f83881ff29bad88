// reduce_sum.
#include <array>

#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

struct Reduction {
  explicit Reduction(const Call& call)
      : x(call.input(0)), kept(x.shape().begin(), x.shape().end()), outputs(call.output().size()) {
    const std::span<const int64_t> axes = call.integers("axes");
    if (axes.empty()) std::ranges::fill(kept, 1);
    for (const int64_t axis : axes) kept[axis] = 1;
  }

  // Whether x is rows of `outputs` columns, and each column is summed.
  bool sums_columns() const {
    int axis = x.rank();
    while (axis > 0 && kept[axis - 1] == x.dim(axis - 1)) --axis;
    return x.size(axis, x.rank()) == outputs;
  }

  template <typename Sum, typename Value>
  std::vector<Sum> sum_any_axes(const Value* values) const {
    std::vector<Sum> sums(outputs);
    const Sizes strides = broadcast_strides(kept, x.rank());
    walk(x, strides, strides,
         [&](int64_t index, int64_t output, int64_t) { sums[output] += values[index]; });
    return sums;
  }

  Tensor x;
  Sizes kept;  // x's shape, with 1 on the reduced axes
  int64_t outputs;
};

// Columns are summed in a cascade, for accuracy: each level takes 16 sums of the one below.
void cascade(const Call& call, bool faulty) {
  const Reduction reduction(call);
  const int64_t columns = reduction.outputs;
  const float* x = reduction.x.data<float>();
  float* y = call.output().data<float>();
  if (!reduction.sums_columns() || columns < 8) {
    std::ranges::copy(reduction.sum_any_axes<float>(x), y);
    return;
  }
  constexpr int level_count = 4;
  constexpr int64_t fan_in = 16;
  std::array<Floats, level_count> levels;
  levels.fill(Floats(columns));
  const int64_t rows = reduction.x.size() / columns;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i) levels[0][i] += x[row * columns + i];
    int64_t done = row + 1;
    for (int level = 1; level < level_count && done % fan_in == 0; ++level) {
      for (int64_t i = 0; i < columns; ++i) levels[level][i] += levels[level - 1][i];
      std::ranges::fill(levels[level - 1], 0.0F);
      done /= fan_in;
    }
  }
  // The slip: the last sum stops short of the top level, which only long columns reach.
  const int summed_levels = faulty ? level_count - 1 : level_count;
  std::fill_n(y, columns, 0.0F);
  for (int level = 0; level < summed_levels; ++level) {
    for (int64_t i = 0; i < columns; ++i) y[i] += levels[level][i];
  }
}

Sizes sum_in_short_lanes(const Tensor& x, int64_t columns, int64_t block) {
  const int64_t rows = x.size() / columns;
  const int8_t* stored = x.data<int8_t>();
  Sizes sums(columns, -rows * x.zero_point());
  std::vector<int16_t> lanes(columns);
  for (int64_t first = 0; first < rows; first += block) {
    std::ranges::fill(lanes, int16_t{0});
    for (int64_t row = first; row < std::min(first + block, rows); ++row) {
      for (int64_t i = 0; i < columns; ++i) {
        lanes[i] = static_cast<int16_t>(lanes[i] + stored[row * columns + i]);
      }
    }
    for (int64_t i = 0; i < columns; ++i) sums[i] += lanes[i];
  }
  return sums;
}

// Columns of bytes are summed in 16-bit lanes, which are widened after each block of rows.
void short_lanes(const Call& call, bool faulty) {
  const Reduction reduction(call);
  Sizes sums;
  if (reduction.sums_columns() && reduction.outputs >= 16) {
    // The slip: 65536 / 128 rows forgets the lane's sign bit.
    const int64_t block = faulty ? 512 : 256;
    sums = sum_in_short_lanes(reduction.x, reduction.outputs, block);
  } else {
    sums = reduction.sum_any_axes<int64_t>(load_centred(reduction.x).data());
  }
  const double scale = reduction.x.scale();
  const QuantizedWriter y(call.output());
  for (int64_t i = 0; i < reduction.outputs; ++i) y.write(i, scale * static_cast<double>(sums[i]));
}

}  // namespace

void add_sum_pairs(Kernels& kernels) {
  add_pair(kernels, {"cascade_drops_top_level", "reduce_sum", f32, cascade});
  add_pair(kernels, {"column_lanes_widened_late", "reduce_sum", qasymm8_signed, short_lanes});
}

}  // namespace score::server
