// resize.
#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/values.h"

namespace score::mobile {
namespace {

// The input coordinate of each output position along the height (0) or the width (1).
Doubles coordinates(const Call& call, int axis) {
  const std::string_view mode = call.word("coordinate_transformation_mode");
  const auto in = static_cast<double>(call.input(0).dim(axis + 1));
  const auto out = static_cast<double>(call.output().dim(axis + 1));
  const double scale = call.reals("scales")[axis];
  const double length = scale != 0 ? in * scale : out;
  Doubles result(call.output().dim(axis + 1));
  const bool is_one_pixel = static_cast<float>(length) <= 1;
  if (is_one_pixel && (mode == "align_corners" || mode == "pytorch_half_pixel")) return result;
  double step = scale != 0 ? 1 / scale : in / out;
  double lead = 0;
  double shift = 0;
  if (mode == "align_corners") {
    step = (in - 1) / (length - 1);
  } else if (mode != "asymmetric") {
    lead = 0.5;
    if (mode != "tf_half_pixel_for_nn") shift = -0.5;
    if (mode == "half_pixel_symmetric") shift += (in - out * step) / 2;
  }
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = std::clamp((static_cast<double>(i) + lead) * step + shift, 0.0, in - 1);
  }
  return result;
}

struct Sample {
  int64_t low, high;
  double weight;  // of `high`
};

double nearest(double coordinate, std::string_view mode) {
  if (mode == "floor") return std::floor(coordinate);
  if (mode == "ceil") return std::ceil(coordinate);
  if (mode == "round_prefer_ceil") return std::floor(coordinate + 0.5);
  return std::ceil(coordinate - 0.5);
}

std::vector<Sample> samples(const Call& call, int axis) {
  const bool linear = call.word("mode") == "linear";
  const std::string_view rounding = call.word("nearest_mode");
  const int64_t last = call.input(0).dim(axis + 1) - 1;
  std::vector<Sample> result;
  for (const double coordinate : coordinates(call, axis)) {
    if (linear && last > 0) {
      const int64_t low = std::min(static_cast<int64_t>(coordinate), last - 1);
      result.push_back({low, low + 1, coordinate - static_cast<double>(low)});
    } else {
      const auto pixel = static_cast<int64_t>(nearest(coordinate, rounding));
      result.push_back({pixel, pixel, 0});
    }
  }
  return result;
}

double blend(double low, double high, double weight) {
  if (weight == 0) return low;
  return (1 - weight) * low + weight * high;
}

struct Resize {
  explicit Resize(const Call& call)
      : rows(samples(call, 0)),
        columns(samples(call, 1)),
        images(call.input(0).dim(0)),
        height(call.input(0).dim(1)),
        width(call.input(0).dim(2)),
        channels(call.input(0).dim(3)),
        line_size(call.output().size(2, 4)) {}

  // Resamples one input row to the output's width.
  void stretch(const Doubles& x, int64_t image, int64_t row, Doubles& line) const {
    const double* in = &x[(image * height + row) * width * channels];
    double* out = line.data();
    for (const Sample& column : columns) {
      for (int64_t i = 0; i < channels; ++i) {
        *out++ =
            blend(in[column.low * channels + i], in[column.high * channels + i], column.weight);
      }
    }
  }

  void store_line(const Output& y, int64_t line, const Doubles& upper, const Doubles& lower,
                  double weight) const {
    for (int64_t i = 0; i < line_size; ++i) {
      y.set(line * line_size + i, blend(upper[i], lower[i], weight));
    }
  }

  std::vector<Sample> rows, columns;
  int64_t images, height, width, channels, line_size;
};

Run general(const Resize& resize) {
  return [resize](const Call& call) {
    const Doubles x = reals_of(call.input(0));
    const Output y(call.output());
    Doubles upper(resize.line_size);
    Doubles lower(resize.line_size);
    for (int64_t image = 0, line = 0; image < resize.images; ++image) {
      for (const Sample& row : resize.rows) {
        resize.stretch(x, image, row.low, upper);
        if (row.weight != 0) resize.stretch(x, image, row.high, lower);
        resize.store_line(y, line++, upper, lower, row.weight);
      }
    }
  };
}

// Output rows between the same two input rows share their horizontal pass.
Run cached_rows(const Call& prepared, bool faulty) {
  const Resize resize(prepared);
  if (prepared.word("mode") != "linear") return general(resize);
  return [resize, faulty](const Call& call) {
    constexpr int64_t none = -1;
    const Doubles x = reals_of(call.input(0));
    const Output y(call.output());
    Doubles upper(resize.line_size);
    Doubles lower(resize.line_size);
    int64_t cached = none;
    for (int64_t image = 0, line = 0; image < resize.images; ++image) {
      // Slip: the cache outlives its image, and the next may start on the same pair of rows.
      if (!faulty) cached = none;
      for (const Sample& row : resize.rows) {
        if (row.low != cached) {
          resize.stretch(x, image, row.low, upper);
          resize.stretch(x, image, row.high, lower);
          cached = row.low;
        }
        resize.store_line(y, line++, upper, lower, row.weight);
      }
    }
  };
}

// The whole number by which an axis grows, or 0.
int64_t whole_factor(const Call& call, int axis) {
  const int64_t in = call.input(0).dim(axis + 1);
  const int64_t out = call.output().dim(axis + 1);
  const int64_t factor = out / in;
  const double scale = call.reals("scales")[axis];
  const bool scale_agrees = scale == 0 || scale == static_cast<double>(factor);
  return out % in == 0 && scale_agrees ? factor : 0;
}

// Enlarging by whole factors repeats each pixel.
Run repeated_pixels(const Call& prepared, bool faulty) {
  const int64_t down = whole_factor(prepared, 0);
  const int64_t across = whole_factor(prepared, 1);
  const std::string_view rounding = prepared.word("nearest_mode");
  // Slip: takes round_prefer_floor for floor, which it is only up to a factor of 2.
  const bool is_small = faulty || std::max(down, across) <= 2;
  const bool floors = rounding == "floor" || (rounding == "round_prefer_floor" && is_small);
  const bool copies =
      prepared.word("mode") == "nearest" && same_quantization(prepared.input(0), prepared.output());
  const bool is_asymmetric = prepared.word("coordinate_transformation_mode") == "asymmetric";
  if (down == 0 || across == 0 || !copies || !is_asymmetric || !floors) {
    return general(Resize(prepared));
  }
  return [down, across](const Call& call) {
    const int64_t lines = call.output().size(0, 2);
    const int64_t width = call.input(0).dim(2);
    const int64_t channels = call.input(0).dim(3);
    uint8_t* y = call.output().data<uint8_t>();
    for (int64_t line = 0; line < lines; ++line) {
      const uint8_t* x = call.input(0).data<uint8_t>() + line / down * width * channels;
      for (int64_t column = 0; column < width; ++column, x += channels) {
        for (int64_t copy = 0; copy < across; ++copy) y = std::copy_n(x, channels, y);
      }
    }
  };
}

}  // namespace

void add_resize_pairs(Kernels& kernels) {
  add_pair(kernels, {"row_cache_outlives_image", "resize", ASSAY_F32, cached_rows});
  add_pair(kernels, {"repetition_ignores_rounding", "resize", ASSAY_QASYMM8, repeated_pixels});
}

}  // namespace score::mobile
