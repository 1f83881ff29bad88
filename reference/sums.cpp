#include "reference/sums.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "reference/operands.h"

namespace assay {
namespace {

// Sizes from `near` to `far`, on the side of 0 where a clamp leaves more room.
struct ClampSide {
  double sign, near, far;
};

ClampSide roomier_side(double low, double high) {
  if (high >= -low) return {.sign = 1, .near = std::max(low, 0.0), .far = high};
  return {.sign = -1, .near = std::max(-high, 0.0), .far = -low};
}

// The size of terms whose sum is about `total` at most.
double size_for_total(double total, const Sums& sums, const Turn& turn) {
  // Every stretch but the last is of one length, so one of the first two rows has the longest.
  int64_t most_terms = 1;
  for (int64_t row = 0; row < std::min<int64_t>(sums.rows, 2); ++row) {
    int64_t terms = 0;
    for (int64_t position = 0; position < sums.terms; ++position) terms += turn.has(row, position);
    most_terms = std::max(most_terms, terms);
  }
  // No cut of the operands may change it.
  const FloatFormat half = float_format(DType::f16);
  const double size = total / static_cast<double>(2 * most_terms);
  return round_to(DType::bf16, std::clamp(size, half.min_normal, half.max / 4));
}

// Signs alternate and an odd term gets a partner, so that the mean is 0 and the zeros add nothing
// to a variance.
void fill_with_pairs(Tensor& x, const Rows& rows, int64_t row, const Turn& turn) {
  const auto set = [&](int64_t position) {
    x.set_real(rows.index(row, position), position % 2 == 0 ? turn.size : -turn.size);
  };
  int64_t count = 0;
  int64_t end = 0;
  for (int64_t position = 0; position < rows.length; ++position) {
    if (!turn.has(row, position)) continue;
    set(position);
    ++count;
    end = position + 1;
  }
  if (count % 2 == 0 || count == rows.length) return;
  set(end < rows.length ? end : end - count - 1);
}

}  // namespace

void fill_with(Tensor& x, double value) {
  if (x.size() == 0) return;
  x.set_real(0, value);
  const std::span<std::byte> bytes = x.bytes();
  for (size_t done = element_size(x.dtype()); done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
}

Sums dot_product_sums(const Rows& rows) {
  const auto fill = [rows](std::span<Tensor> inputs, const Turn& turn) {
    fill_rows(inputs[0], rows, turn, /*absent=*/0,
              [&](int64_t row, int64_t k) { return turn.term(row, k); });
  };
  return {.terms = rows.length, .rows = rows.count(), .fill = fill};
}

Sums window_sums(const Shape& x, std::array<Slide, 2> sides, int64_t depth) {
  // Those taps of a window that can only be on padding need no turn.
  for (Slide& side : sides) {
    side.taps = std::min(side.taps, (side.input + side.dilation - 1) / side.dilation);
  }
  const int64_t taps = sides[0].taps * sides[1].taps;
  const int64_t groups = depth == 0 ? 0 : x[3] / depth;
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    // No two pixels under one window have the same place.
    const auto place = [](const Slide& side, int64_t position) {
      return position / side.dilation % side.taps;
    };
    fill_with(inputs[0], 0);
    for (int64_t index = 0; index < inputs[0].size();) {
      const Pixel pixel = pixel_at(x, index);
      const int64_t tap = place(sides[0], pixel.y) * sides[1].taps + place(sides[1], pixel.x);
      for (int64_t row = pixel.batch * groups; row < (pixel.batch + 1) * groups; ++row) {
        // A channel's taps come together, since Winograd's error follows the number of channels.
        for (int64_t channel = 0; channel < depth; ++channel, ++index) {
          const double term = turn.term(row, channel * taps + tap);
          if (term != 0) inputs[0].set_real(index, term);
        }
      }
    }
  };
  return {.terms = taps * depth, .rows = x[0] * groups, .fill = fill};
}

Sums within_clamp(Sums sums, const Params& params) {
  const double low = params.reals("clamp")[0];
  const double high = params.reals("clamp")[1];
  if (low == -HUGE_VAL && high == HUGE_VAL) return sums;
  const ClampSide side = roomier_side(low, high);
  // Integers of one sign suit a relu. Any other clamp needs them scaled, and so inexact.
  const bool scales = side.near > 0 || side.far < HUGE_VAL;
  const double room = std::min((side.far - side.near) * 15 / 16, std::max(3 * side.near, 256.0));
  sums.fill = [=](std::span<Tensor> inputs, Turn turn) {
    fill_with(inputs[1], turn.size > 0 ? side.sign : -side.sign);
    const bool has_bias = inputs.size() > 2;
    if (has_bias) fill_with(inputs[2], side.sign * side.near);
    const double total = has_bias ? room : side.near + room;
    if (scales) turn.size = std::copysign(size_for_total(total, sums, turn), turn.size);
    sums.fill(inputs, turn);
  };
  if (!scales) return sums;
  // The part of an output that lies before the clamp's range is rounded with the rest.
  sums.roundings = room > 0 ? 1 + 32 * side.near / room : 1;
  sums.gain = 0;
  return sums;
}

Sums square_sums(const Rows& rows) {
  // A lost term moves the mean by only 1/length of itself. Large weights lift that over an `abs`.
  const double largest_normalized =
      std::sqrt(static_cast<double>(std::max<int64_t>(rows.length, 1)));
  const double weight = std::ldexp(1, std::ilogb(8192 / largest_normalized));
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    fill_with(inputs[0], 0);
    for (int64_t row = 0; row < rows.count(); ++row) fill_with_pairs(inputs[0], rows, row, turn);
    if (inputs.size() > 1) fill_with(inputs[1], weight);
    const bool has_shift = inputs.size() > 2;
    if (has_shift) fill_with(inputs[2], 0);  // its rounding would hide a wrong mean
  };
  constexpr double root_division_and_products = 32;
  return {.terms = rows.length,
          .rows = rows.count(),
          .roundings = root_division_and_products,
          .gain = 0,
          .fill = fill};
}

}  // namespace assay
