// resize.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/fast_paths/tensors/pair.h"
#include "tests/fast_paths/tensors/taps.h"

namespace score::tensors {
namespace {

// All that decides the coordinates along the height (0) or the width (1).
struct ResizedAxis {
  ResizedAxis() = default;
  ResizedAxis(const Call& call, int axis)
      : from(call.input(0).dim(axis + 1)),
        to(call.output().dim(axis + 1)),
        scale(call.reals("scales")[axis]),
        transformation(call.word("coordinate_transformation_mode")),
        rounding(call.word("nearest_mode")) {}
  bool operator==(const ResizedAxis&) const = default;

  int64_t from = 0;
  int64_t to = 0;
  double scale = 0;
  std::string transformation;
  std::string rounding;
};

std::vector<double> coordinates_of(const ResizedAxis& axis) {
  const std::string& mode = axis.transformation;
  const auto from = static_cast<double>(axis.from);
  const auto to = static_cast<double>(axis.to);
  const bool scaled = axis.scale != 0;
  const double length = scaled ? from * axis.scale : to;
  std::vector<double> coordinates(axis.to);
  const bool is_one_pixel = static_cast<float>(length) <= 1;
  if (is_one_pixel && (mode == "align_corners" || mode == "pytorch_half_pixel")) return coordinates;
  double numerator = scaled ? 1 : from;
  double denominator = scaled ? axis.scale : to;
  double lead = 0;
  double shift = 0;
  if (mode == "align_corners") {
    numerator = from - 1;
    denominator = length - 1;
  } else if (mode != "asymmetric") {
    lead = 0.5;
    if (mode != "tf_half_pixel_for_nn") shift = -0.5;
  }
  if (mode == "half_pixel_symmetric") shift += (from - to * numerator / denominator) / 2;
  for (int64_t i = 0; i < axis.to; ++i)
    coordinates[i] = (static_cast<double>(i) + lead) * numerator / denominator + shift;
  return coordinates;
}

std::vector<int64_t> nearest_pixels(const ResizedAxis& axis) {
  const bool rounds_down = axis.rounding == "floor" || axis.rounding == "round_prefer_ceil";
  const double half = axis.rounding.starts_with("round") ? 0.5 : 0;
  std::vector<int64_t> pixels;
  for (const double coordinate : coordinates_of(axis)) {
    const double whole = rounds_down ? std::floor(coordinate + half) : std::ceil(coordinate - half);
    pixels.push_back(
        static_cast<int64_t>(std::clamp(whole, 0.0, static_cast<double>(axis.from - 1))));
  }
  return pixels;
}

void nearest_domain(const Call& call) {
  all_of_dtype<ASSAY_F32>(call);
  require(call.word("mode") == "nearest", "only nearest");
}

struct ColumnTable {
  ResizedAxis axis;
  std::vector<int64_t> pixels;
};

// Frames come in one size, so the table of a wide output is kept for the next call.
const std::vector<int64_t>& kept_columns(const ResizedAxis& axis, bool faulty) {
  thread_local ColumnTable faulty_table;
  thread_local ColumnTable twin_table;
  ColumnTable& table = faulty ? faulty_table : twin_table;
  // Slip: the widths alone are the key, and not the modes.
  const bool matches =
      faulty ? table.axis.from == axis.from && table.axis.to == axis.to : table.axis == axis;
  if (!matches) table = {axis, nearest_pixels(axis)};
  return table.pixels;
}

void resize_with_kept_table(const Call& call, bool faulty) {
  const Tensor input = call.input(0);
  const ResizedAxis width(call, 1);
  const std::vector<int64_t> rows = nearest_pixels(ResizedAxis(call, 0));
  const std::vector<int64_t> columns =
      width.to >= 32 ? kept_columns(width, faulty) : nearest_pixels(width);
  const int64_t channels = input.dim(3);
  float* y = call.output().data<float>();
  for (int64_t image = 0; image < input.dim(0); ++image) {
    const float* x = input.data<float>() + image * input.size(1, 4);
    for (const int64_t row : rows) {
      for (const int64_t column : columns)
        y = std::copy_n(x + (row * width.from + column) * channels, channels, y);
    }
  }
}

void linear_domain(const Call& call) {
  all_of_dtype<ASSAY_F32>(call);
  require(call.word("mode") == "linear", "only linear");
}

std::vector<Tap> taps_of(const ResizedAxis& axis, int64_t stride) {
  std::vector<Tap> taps;
  for (const double coordinate : coordinates_of(axis))
    taps.push_back(tap_at(coordinate, axis.from, stride));
  return taps;
}

// Doubling has fixed weights of 1/4 and 3/4.
std::vector<Tap> doubling_taps(const ResizedAxis& axis, int64_t stride) {
  std::vector<Tap> taps;
  for (int64_t pixel = 0; pixel < axis.from; ++pixel) {
    for (const double offset : {-0.25, 0.25})
      taps.push_back(tap_at(static_cast<double>(pixel) + offset, axis.from, stride));
  }
  return taps;
}

void resize_doubling(const Call& call, bool faulty) {
  const auto doubles = [=](const ResizedAxis& axis) {
    // Slip: the sizes decide, though a scale such as 2.1 can give them too.
    const bool has_exact_scale = faulty || axis.scale == 0 || axis.scale == 2;
    return axis.transformation == "half_pixel" && axis.to == 2 * axis.from && has_exact_scale;
  };
  const Tensor input = call.input(0);
  const ResizedAxis height(call, 0);
  const ResizedAxis width(call, 1);
  const auto make_taps = doubles(height) && doubles(width) ? doubling_taps : taps_of;
  const int64_t channels = input.dim(3);
  const std::vector<Tap> rows = make_taps(height, width.from * channels);
  const std::vector<Tap> columns = make_taps(width, channels);
  float* y = call.output().data<float>();
  for (int64_t image = 0; image < input.dim(0); ++image) {
    const float* x = input.data<float>() + image * input.size(1, 4);
    for (const Tap& row : rows) {
      for (const Tap& column : columns) {
        for (int64_t c = 0; c < channels; ++c)
          *y++ = static_cast<float>(bilinear(x + c, row, column));
      }
    }
  }
}

}  // namespace

void add_resizing(Kernels& kernels) {
  add_pair(kernels, {"table_keyed_on_widths", "resize", f32}, nearest_domain,
           resize_with_kept_table);
  add_pair(kernels, {"doubling_ignores_scales", "resize", f32}, linear_domain, resize_doubling);
}

}  // namespace score::tensors
