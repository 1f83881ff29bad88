#include "reference/products/winograd.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "framework/tensor/stretch.h"

namespace assay {
namespace {

// How Y = A'[(G g G') * (B' d B)]A magnifies a tap times a pixel along one axis, at the worst place
// in a tile. They are of the points 0, ±1, ∞ and 0, ±1, ±2, ∞; the other usual points do better.
struct Magnification {
  double sum;      // of |A|·|G|·|B|, over points, taps and pixels
  double squares;  // of their squares
};
constexpr Magnification of_side_2{.sum = 8, .squares = 5};
constexpr Magnification of_side_4{.sum = 48, .squares = 94.4};

// The most that a transform of the pixels or the taps grows, however its rows are scaled.
constexpr double transform_growth = 256;

bool suits_winograd(const Call& call, const ConvolutionGeometry& geometry) {
  // A transposed convolution is a dense one on an image with zeros between its pixels.
  const auto is_dense = [&](const Slide& side) {
    return side.taps == 3 && (side.stride == 1 || geometry.kind == ConvolutionKind::transposed);
  };
  return is_float(call.inputs[0].dtype()) && call.inputs[1].size() > 0 &&
         std::ranges::all_of(geometry.sides, is_dense);
}

bool has_nan(std::span<const double> values) {
  return std::ranges::any_of(values, [](double value) { return std::isnan(value); });
}

// The roundings of transformed values to fewer bits than the accumulator's, and the range that
// they all leave.
struct Narrowing {
  double units = 0;
  double squared_units = 0;
  double min_normal;
  double max;

  void add(const FloatFormat& format, double unit, double count) {
    units += count * unit;
    squared_units += count * unit * unit;
    min_normal = std::max(min_normal, format.min_normal);
    max = std::min(max, format.max);
  }
};

Narrowing narrowing_of(const Arithmetic& arithmetic) {
  const Shortcuts& shortcuts = arithmetic.shortcuts;
  Narrowing narrowing{.min_normal = arithmetic.format.min_normal, .max = arithmetic.format.max};
  if (shortcuts.rounds(RoundingPoint::transforms)) {
    const FloatFormat format = float_format(shortcuts.rounded_dtype);
    narrowing.add(format, format.unit, /*count=*/6);  // after each axis of each transform
  }
  // The transformed operands are cut, perhaps by truncation, and that cannot be replayed.
  if (shortcuts.operands) narrowing.add(*shortcuts.operands, 2 * shortcuts.operands->unit, 2);
  return narrowing;
}

}  // namespace

void WinogradErrors::Sizes::add(int64_t channel, double value) {
  if (std::isfinite(value)) {
    channels[channel] = std::max(channels[channel], std::abs(value));
  } else {
    all_are_finite = false;
  }
}

WinogradErrors::WinogradErrors(const Call& call, const ConvolutionGeometry& geometry)
    : x_(call.inputs.data()), arithmetic_(call.arithmetic), geometry_(geometry) {
  if (arithmetic_.shortcuts.winograd_side == 0 || !suits_winograd(call, geometry)) return;
  const Sizes none{std::vector<double>(geometry.depth)};
  filter_sizes_ = std::make_shared<std::vector<Sizes>>(geometry.output[3], none);
  for (int64_t filter = 0; filter < geometry.output[3]; ++filter) {
    for (int64_t tap = 0; tap < geometry.taps; ++tap) {
      const int64_t first = filter * geometry.filter_stride + tap * geometry.tap_stride;
      for (int64_t k = 0; k < geometry.depth; ++k) {
        (*filter_sizes_)[filter].add(k, call.inputs[1].real(first + k));
      }
    }
  }
}

// A kernel may start its tiles anywhere, so the pixel may be at any place in one.
void WinogradErrors::measure_tiles(int64_t pixel, int64_t group) {
  if (measured_ == std::pair(pixel, group)) return;
  measured_ = {pixel, group};
  const Pixel out = geometry_.pixel(pixel);
  const int64_t reach = arithmetic_.shortcuts.winograd_side - 1;
  tile_sizes_ = {std::vector<double>(geometry_.depth)};
  window_has_nan_ = false;
  std::vector<double> values(geometry_.depth);
  for (int64_t tap_y = -reach; tap_y < 3 + reach; ++tap_y) {
    for (int64_t tap_x = -reach; tap_x < 3 + reach; ++tap_x) {
      const std::optional<int64_t> source = geometry_.source(out, tap_y, tap_x);
      if (!source) continue;
      read_reals(*x_, *source + group * geometry_.depth, values);
      for (int64_t k = 0; k < geometry_.depth; ++k) tile_sizes_.add(k, values[k]);
      const bool in_window = 0 <= tap_y && tap_y < 3 && 0 <= tap_x && tap_x < 3;
      if (in_window && !tile_sizes_.all_are_finite && has_nan(values)) window_has_nan_ = true;
    }
  }
}

Bounded WinogradErrors::of_transforms(int64_t pixel, int64_t filter) {
  measure_tiles(pixel, filter / geometry_.group_filters());
  const Sizes& of_filter = (*filter_sizes_)[filter];
  const std::vector<double>& taps = of_filter.channels;
  const std::vector<double>& pixels = tile_sizes_.channels;
  Sum::Totals terms{.count = geometry_.depth + winograd_roundings, .integers = false};
  double operand_sizes = 0;
  double largest_operand = 0;
  for (int64_t k = 0; k < geometry_.depth; ++k) {
    const double product = pixels[k] * taps[k];
    terms.magnitude += product;
    terms.squares += product * product;
    terms.zeros += product == 0;
    if (product != 0) operand_sizes += pixels[k] + taps[k] + 1;
    largest_operand = std::max({largest_operand, pixels[k], taps[k]});
  }

  const Magnification& axis = arithmetic_.shortcuts.winograd_side == 2 ? of_side_2 : of_side_4;
  // Uniform values have a mean square of a third of the largest one's. A turn's are all as large.
  const double mean_square = arithmetic_.sparse ? 1 : 1.0 / 3;
  terms.magnitude *= axis.sum * axis.sum;
  terms.squares *= axis.squares * axis.squares * mean_square * mean_square;

  const Narrowing narrowing = narrowing_of(arithmetic_);
  Bounded error = Sum(arithmetic_, terms).result();
  error = with_error(error, {.bound = narrowing.units * terms.magnitude,
                             .rms = std::sqrt(narrowing.squared_units * terms.squares),
                             .rms_multiple = 8});
  error.bound += axis.sum * axis.sum * narrowing.min_normal * operand_sizes;
  // A NaN or an infinity reaches its whole tile. But no transform turns a NaN into anything else,
  // so an output with one in its own window gets no such freedom.
  const bool leaves_the_range =
      !tile_sizes_.all_are_finite || !of_filter.all_are_finite ||
      std::max(terms.magnitude, transform_growth * largest_operand) > narrowing.max;
  error.may_overflow = leaves_the_range && !window_has_nan_;
  return error;
}

}  // namespace assay
