#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/images/boxes.h"
#include "reference/images/sampling.h"
#include "reference/interval.h"

namespace assay {
namespace {

// The most samples along one side of a bin. A larger region is not compared.
constexpr int64_t largest_grid = 4096;

void resolve_roi_align(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const Params& params = signature.params;
  require_dtype(x, "x", real_dtypes);
  require_rank(x, "x", 4);
  if (x.shape[1] == 0 || x.shape[2] == 0) refuse("x needs a height and a width of at least 1");
  const TensorType& rois = signature.inputs[1];
  if (!is_float(x.dtype) || rois.dtype != DType::f32) {
    require_coordinates(rois, "rois", x.dtype, DType::qasymm16);
  }
  const int64_t regions = require_box_list(rois, "rois");
  require_batch_indices(signature.inputs[2], regions);
  require_range(params, "output_height", 1, int64_t{1} << 24);
  require_range(params, "output_width", 1, int64_t{1} << 24);
  require_range(params, "sampling_ratio", 0, largest_grid);
  require_finite(params, "spatial_scale");
  if (params.real("spatial_scale") <= 0) refuse("spatial_scale must be positive");
  signature.outputs.push_back(fitted(
      x, {regions, params.integer("output_height"), params.integer("output_width"), x.shape[3]}));
}

// A region along one axis, in the coordinates of x.
class Extent {
 public:
  Extent(const Call& call, int64_t region, int axis)
      : bins_(static_cast<double>(call.outputs[0].shape[axis + 1])),
        sampling_ratio_(call.params.integer("sampling_ratio")) {
    const bool half_pixel = call.params.word("coordinate_transformation_mode") == "half_pixel";
    const double scale = call.params.real("spatial_scale");
    const double from = scale * call.inputs[1].real(4 * region + 1 - axis);
    const double to = scale * call.inputs[1].real(4 * region + 3 - axis);
    start_ = from - (half_pixel ? 0.5 : 0);
    magnitude_ = std::abs(from) + std::abs(to) + 1;
    exact_ = is_power_of_two(scale) && is_power_of_two(bins_) && on_grid(from) && on_grid(to);
    // Each end is dequantized, scaled by a rounded scale and shifted; their difference is divided.
    constexpr double size_error = 5 + 2 * ulp::divide;
    const double error = exact_ ? 0 : size_error * f32_unit * magnitude_;
    size_ = {to - from, error};
    if (!half_pixel) size_ = clamped(size_, 1, INFINITY);
  }

  bool is_tractable() const {
    return std::isfinite(magnitude_) &&
           (sampling_ratio_ > 0 || std::abs(size_.value) + size_.bound <= largest_grid * bins_);
  }

  // The number of samples across a bin, then any other that rounding could lead to.
  std::vector<int64_t> grids() const {
    if (sampling_ratio_ > 0) return {sampling_ratio_};
    const auto grid = [&](double size) {
      return static_cast<int64_t>(std::max(std::ceil(size / bins_), 0.0));
    };
    std::vector<int64_t> counts = {grid(size_.value)};
    for (const int64_t other : {grid(lowest(size_)), grid(highest(size_))}) {
      if (other != counts[0]) counts.push_back(other);
    }
    return counts;
  }

  Bounded coordinate(int64_t bin, int64_t sample, int64_t grid) const {
    const auto count = static_cast<double>(grid);
    const double fraction = static_cast<double>(bin) + (static_cast<double>(sample) + 0.5) / count;
    const double value = start_ + fraction * size_.value / bins_;
    const bool exact = exact_ && is_power_of_two(count) && bins_ * count <= 64;
    // Beyond the size's error: two divisions, and a sum that may be built up step by step.
    const double sum_error = (4 + count) * add_error;
    const double roundings = exact ? 0 : 2 * (2 * ulp::divide) + sum_error;
    return {value, size_.bound + roundings * f32_unit * magnitude_};
  }

 private:
  double bins_;
  int64_t sampling_ratio_;
  double start_, magnitude_;
  Bounded size_;
  bool exact_;
};

// A sample more than a pixel outside the image is 0. Where rounding could put it on either side of
// that edge, its bound takes in both.
Interpolated sample_at(const Plane& plane, const Bounded& y, const Bounded& x,
                       const FloatFormat& format) {
  const auto within = [&](double margin) {
    const auto fits = [margin](const Bounded& coordinate, int64_t size) {
      const double slack = margin * coordinate.bound;
      return coordinate.value >= -1 - slack &&
             coordinate.value <= static_cast<double>(size) + slack;
    };
    return fits(y, plane.shape[1]) && fits(x, plane.shape[2]);
  };
  if (!within(1)) return {};
  Interpolated sample = bilinear(plane, y, x, format);
  if (within(-1)) return sample;
  for (Bounded* term : {&sample.value, &sample.largest_term}) {
    term->may_overflow = term->may_overflow || !std::isfinite(term->value);
    term->bound += sample.magnitude;
    if (!within(0) || !std::isfinite(term->value)) term->value = 0;
  }
  return sample;
}

Bounded mean_of(std::span<const Interpolated> samples, const FloatFormat& format) {
  if (samples.empty()) return {};
  const auto count = static_cast<double>(samples.size());
  Bounded mean;
  double magnitude = 0;
  for (const Interpolated& sample : samples) {
    mean.value += sample.value.value / count;
    mean.bound += sample.value.bound / count;
    mean.may_overflow = mean.may_overflow || sample.value.may_overflow;
    magnitude += sample.magnitude;
  }
  // Each of a sample's four terms may be added to the total by itself.
  const double sum_error = 4 * count * add_error;
  mean.bound += (sum_error + divide_error) * format.unit * magnitude / count;
  mean.may_overflow = mean.may_overflow || magnitude > format.max;
  return mean;
}

Bounded largest_of(std::span<const Interpolated> samples) {
  if (samples.empty()) return {};
  Bounded largest{-INFINITY};
  for (const Interpolated& sample : samples) {
    const Bounded& term = sample.largest_term;
    if (std::isnan(term.value) || term.value > largest.value) largest.value = term.value;
    largest.bound = std::max(largest.bound, term.bound);
    // A term that may or may not be finite can win or lose against any other.
    largest.ignored = largest.ignored || term.may_overflow;
  }
  return largest;
}

Oracle roi_align(const Call& call) {
  return [call, values = Reals(call.inputs[0]), average = call.params.word("mode") == "avg"](
             size_t, int64_t index) {
    const FloatFormat& format = call.arithmetic.format;
    const Pixel out = pixel_at(call.outputs[0].shape, index);
    const Plane plane{values, call.inputs[0].shape(), call.inputs[2].integer(out.batch),
                      out.channel};
    if (plane.batch < 0 || plane.batch >= plane.shape[0]) return Bounded{};
    const Extent rows(call, out.batch, 0);
    const Extent columns(call, out.batch, 1);
    if (!rows.is_tractable() || !columns.is_tractable()) return Bounded{.ignored = true};
    std::vector<Bounded> results;
    for (const int64_t height : rows.grids()) {
      for (const int64_t width : columns.grids()) {
        std::vector<Interpolated> samples;
        for (int64_t i = 0; i < height * width; ++i) {
          samples.push_back(sample_at(plane, rows.coordinate(out.y, i / width, height),
                                      columns.coordinate(out.x, i % width, width), format));
        }
        results.push_back(average ? mean_of(samples, format) : largest_of(samples));
      }
    }
    return nearest_to_actual(results, call, index);
  };
}

// Mostly regions inside the image, and some that cross each edge, are under a pixel, or have
// corners on whole pixels, which puts samples on the pixels' own coordinates.
void make_regions(Tensor& rois, const Signature& signature, Fill, Random& random) {
  const double scale = signature.params.real("spatial_scale");
  const double largest = is_float(rois.dtype()) ? float_format(rois.dtype()).max : INFINITY;
  enum Kind : uint8_t { past_the_end = 1, before_the_start, under_a_pixel, on_whole_pixels };
  for (int64_t region = 0; region < rois.shape()[0]; ++region) {
    const int64_t kind = region % 6;
    for (int64_t axis = 0; axis < 2; ++axis) {
      const auto side = static_cast<double>(signature.inputs[0].shape[2 - axis]);
      double from = kind == before_the_start ? random.real(-3, 0) : random.real(0, side / 2);
      double to = kind == past_the_end ? random.real(side, side + 4) : random.real(side / 2, side);
      if (kind == under_a_pixel) to = from + random.real(0, 1);
      if (kind == on_whole_pixels) {
        from = std::floor(from);
        to = std::ceil(to);
      }
      rois.set_real(4 * region + axis, std::clamp(from / scale, -largest, largest));
      rois.set_real(4 * region + axis + 2, std::clamp(to / scale, -largest, largest));
    }
  }
}

void pick_images(Tensor& indices, const Signature& signature, Fill fill, Random& random) {
  const int64_t images = signature.inputs[0].shape[0];
  for (int64_t region = 0; region < indices.size(); ++region) {
    const bool outside = images == 0 || (fill == Fill::extremes && region % 3 == 2);
    const int64_t beyond = region % 2 == 0 ? images : -1;
    indices.set_integer(region, outside ? beyond : random.integer(0, images - 1));
  }
}

Cost roi_align_cost(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const Shape& y = signature.outputs[0].shape;
  // An adaptive grid takes a sample for each pixel, and a typical region is half of each side.
  const auto grid = [&](size_t axis) {
    const int64_t ratio = signature.params.integer("sampling_ratio");
    return static_cast<double>(ratio > 0 ? ratio : x[axis] / (2 * y[axis]) + 1);
  };
  Cost cost = cost_per_output(8 * grid(1) * grid(2))(signature);
  // Small regions have few pixels, and their samples' weights can be summed first.
  const TensorType& output = signature.outputs[0];
  const size_t image_bytes = signature.inputs[0].byte_size();
  cost.bytes -= static_cast<double>(image_bytes - std::min(image_bytes, output.byte_size()));
  cost.avoidable_flops = cost.flops - 2 * static_cast<double>(output.size());
  return cost;
}

// Floats only, since a quantized image takes regions of another dtype.
std::string benchmark_in(const std::string& dtype) {
  return "roi_align " + dtype + ":1x38x50x64 " + dtype +
         ":64x4 s32:64 output_height=7 output_width=7 sampling_ratio=2";
}

}  // namespace

void add_roi_align_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "roi_align",
      .summary = "Pools bilinear samples of x[N, H, W, C] over a grid of bins in each region. A "
                 "region whose batch index is outside [0, N) gives 0, and reads nothing.",
      .inputs = {{"x"},
                 {.name = "rois", .adjust = make_regions},
                 {.name = "batch_indices", .adjust = pick_images}},
      .params = {word_param("mode", {"avg", "max"}, "max takes the largest weighted corner"),
                 integer_param("output_height", "1", "bins"),
                 integer_param("output_width", "1", "bins"),
                 integer_param("sampling_ratio", "0", "samples across a bin; 0: one a pixel"),
                 real_param("spatial_scale", "1", "from the regions' coordinates to those of x"),
                 word_param("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"},
                            "output_half_pixel has no shift, and regions of at least a pixel")},
      .dtypes = float_dtypes + q8_dtypes,
      .example = "roi_align f32:2x9x12x3 f32:6x4 s32:6 output_height=2 output_width=3",
      .fills = {Fill::uniform, Fill::negative, Fill::extremes, Fill::special, Fill::outliers,
                Fill::sparse},
      .resolve = resolve_roi_align,
      .oracle = roi_align,
      .cost = roi_align_cost,
      .follows_decisions = true,
      .family = "image",
      .bound = "For each sample, the bound of a linear resize, with coordinates in f32 that are "
               "within (24 + n)·u of the region's ends, for n samples across a bin. The mean of K "
               "samples adds (4K + 6)·u of their pixels' size. A sample that rounding could put on "
               "either side of the image's edge may count or be 0. How many samples a bin takes is "
               "a decision, and is exact if the scale and the count of bins are powers of two.",
      .benchmarks = {benchmark_in("f32"), benchmark_in("f16"), benchmark_in("bf16")},
      .draw = draw_roi_align,
      .contract_words = {.accumulator = true},
  });
}

}  // namespace assay
