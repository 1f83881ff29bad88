#include <algorithm>
#include <utility>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

// The input coordinate of an output position along the height (axis 1) or the width (axis 2).
double source_coordinate(const Call& call, int axis, int64_t output_position) {
  const std::string_view mode = call.word("coordinate_transformation_mode");
  const auto position = static_cast<double>(output_position);
  const auto in = static_cast<double>(call.input(0).dim(axis));
  const auto out = static_cast<double>(call.output().dim(axis));
  const double scale = call.reals("scales")[axis - 1];
  const auto unscaled = [&](double length) {
    return scale == 0 ? length * in / out : length / scale;
  };
  if (mode == "asymmetric") return unscaled(position);
  if (mode == "tf_half_pixel_for_nn") return unscaled(position + 0.5);
  const double resized_length = scale == 0 ? out : in * scale;
  const bool is_one_pixel = static_cast<float>(resized_length) <= 1;
  if (mode == "align_corners") return is_one_pixel ? 0 : position * (in - 1) / (resized_length - 1);
  if (mode == "pytorch_half_pixel" && is_one_pixel) return 0;
  const double centring = mode == "half_pixel_symmetric" ? (in - unscaled(out)) / 2 : 0;
  return centring + unscaled(position + 0.5) - 0.5;
}

double round_coordinate(double coordinate, std::string_view mode) {
  if (mode == "floor") return __builtin_floor(coordinate);
  if (mode == "ceil") return __builtin_ceil(coordinate);
  return mode == "round_prefer_ceil" ? __builtin_floor(coordinate + 0.5)
                                     : __builtin_ceil(coordinate - 0.5);
}

// An output position takes (1 - weight) of the first pixel and `weight` of the second.
struct Tap {
  int64_t first;
  int64_t second;
  float weight;
  bool operator==(const Tap&) const = default;
};

std::vector<Tap> taps_along(const Call& call, int axis) {
  const auto last = static_cast<double>(call.input(0).dim(axis) - 1);
  std::vector<Tap> taps;
  for (int64_t position = 0; position < call.output().dim(axis); ++position) {
    double coordinate = source_coordinate(call, axis, position);
    if (call.word("mode") == "nearest") {
      coordinate = round_coordinate(coordinate, call.word("nearest_mode"));
    }
    coordinate = std::clamp(coordinate, 0.0, last);
    const auto first = static_cast<int64_t>(coordinate);
    const auto weight = static_cast<float>(coordinate - static_cast<double>(first));
    taps.push_back({first, weight > 0 ? first + 1 : first, weight});
  }
  return taps;
}

float32x4_t blend(float32x4_t first, float32x4_t second, float weight) {
  return vfmaq_n_f32(first * (1 - weight), second, weight);
}

class Resize {
 public:
  explicit Resize(const Call& call)
      : from_(encoding_of(call.input(0))),
        to_(encoding_of(call.output())),
        linear_(call.word("mode") == "linear"),
        channels_(call.input(0).dim(3)),
        input_row_(call.input(0).dim(2) * channels_),
        output_row_(call.output().dim(2) * channels_) {
    if (call.output().size() == 0) return;
    rows_ = taps_along(call, 1);
    columns_ = taps_along(call, 2);
    // Whole vectors may run past a row's last pixel.
    const std::vector<float> input(input_row_ + 4), output(output_row_ + 4);
    scratch_.assign(call.threads(), {input, {output, output}, output});
    call.report_workspace(call.threads() * (input.size() + 3 * output.size()) * sizeof(float));
  }

  void run(const Call& call) {
    const auto height = static_cast<int64_t>(rows_.size());
    parallel_for(call.threads(), call.output().dim(0) * height, grain_for(output_row_),
                 [&](int64_t begin, int64_t end, int thread) {
                   Scratch& scratch = scratch_[thread];
                   scratch.held[0] = scratch.held[1] = -1;
                   for (int64_t row = begin; row < end; ++row) {
                     const int64_t top = row / height * call.input(0).dim(1);
                     const Tap& tap = rows_[row % height];
                     const Tap in_tensor = {top + tap.first, top + tap.second, tap.weight};
                     std::byte* y = to_.at(target_of(call), row * output_row_);
                     if (row > begin && row % height > 0 && tap == rows_[row % height - 1]) {
                       std::memcpy(y, to_.at(y, -output_row_), output_row_ * to_.bytes);
                     } else if (linear_) {
                       interpolate(source_of(call), in_tensor, y, scratch);
                     } else {
                       pick(from_.at(source_of(call), in_tensor.first * input_row_), y, scratch);
                     }
                   }
                 });
  }

 private:
  struct Scratch {
    std::vector<float> input;
    // Two input rows at the output's width: the last even one and the last odd one.
    std::vector<float> stretched[2];
    std::vector<float> output;
    int64_t held[2] = {};
  };

  void pick(const std::byte* x, std::byte* y, Scratch& scratch) const {
    x = read_as(from_, x, to_, reinterpret_cast<std::byte*>(scratch.input.data()), input_row_);
    const int64_t bytes = channels_ * to_.bytes;
    with_row_copy(bytes, [&](auto copy) {
      for (const Tap& tap : columns_) copy(std::exchange(y, y + bytes), x + tap.first * bytes);
    });
  }

  const float* stretched(const std::byte* x, int64_t row, Scratch& scratch) const {
    float* const result = scratch.stretched[row & 1].data();
    if (std::exchange(scratch.held[row & 1], row) == row) return result;
    const float* const input = scratch.input.data();
    from_.decode(from_.at(x, row * input_row_), scratch.input.data(), input_row_);
    const int64_t channels = channels_;
    float* y = result;
    for (const auto [first, second, weight] : columns_) {
      const float *left = input + first * channels, *right = input + second * channels;
      for (int64_t i = 0; i < channels; i += 4) {
        store4(y + i, blend(load4(left + i), load4(right + i), weight));
      }
      y += channels;
    }
    return result;
  }

  void interpolate(const std::byte* x, Tap tap, std::byte* y, Scratch& scratch) const {
    float* result = to_.staging(y, scratch.output.data());
    transform(
        result, output_row_,
        [=](float32x4_t above, float32x4_t below) { return blend(above, below, tap.weight); },
        stretched(x, tap.first, scratch), stretched(x, tap.second, scratch));
    to_.write(result, y, output_row_);
  }

  Encoding from_;
  Encoding to_;
  bool linear_;
  int64_t channels_;
  int64_t input_row_;
  int64_t output_row_;
  std::vector<Tap> rows_;
  std::vector<Tap> columns_;
  std::vector<Scratch> scratch_;
};

}  // namespace

void add_resize_kernels(Plugin& plugin) {
  add_variant(plugin, "resize", "rows", float_dtypes | q8_dtypes, 0, prepare_class<Resize>());
}

}  // namespace assay::neon
