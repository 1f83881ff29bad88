// resize and roi_align.
#include <algorithm>
#include <cmath>

#include "opencl/common/walk.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// These three mirror sample.cl.
struct Tap {
  int32_t low;
  int32_t high;
  float weight;
};

struct Images {
  Divisor output_height;
  Divisor output_width;
  std::array<int64_t, 4> shape;
  Format from;
  Format to;
};

struct Regions {
  Format format;
  float spatial_scale;
  int32_t sampling_ratio;
  int32_t half_pixel;
  int32_t largest;
};

// A GPU has a program for the dtypes of a large resize, which then moves 16 bytes at a time.
bool repays_a_program(const Call& call) {
  constexpr int64_t enough_elements = 1 << 14;
  return device_of(call).gpu && call.op() == "resize" && call.output().size() >= enough_elements;
}

Split split_for_sampling(const Call& call) {
  if (!repays_a_program(call)) return split_for_any_dtype(call);
  return split_for(call, {bytes_of(call.input(0)), bytes_of(call.output())});
}

struct Sampler {
  Sampler(const Call& call, const std::string& name)
      : Sampler(call, name, split_for_sampling(call), call.input(0), call.output()) {}

  Sampler(const Call& call, const std::string& name, const Split& split, const Tensor& x,
          const Tensor& y)
      : images{Divisor(y.dim(1)),
               Divisor(y.dim(2)),
               {x.dim(0), x.dim(1), x.dim(2), x.dim(3)},
               format_of(x),
               format_of(y)},
        walk(Walk::over_rows(call, split, y.size(0, 3), y.dim(3))) {
    require_dtype(x, float_dtypes | quantized_dtypes);
    require_dtype(y, float_dtypes | quantized_dtypes);
    require(std::max(x.dim(1), x.dim(2)) <= INT32_MAX, "a side of the image is too long");
    Program program = {"image/sample.cl"};
    if (repays_a_program(call)) {
      program.defines = {{"FROM_STORAGE", images.from.storage}, {"TO_STORAGE", images.to.storage}};
    }
    kernel = split.kernel(call, program, name);
  }

  Images images;
  Walk walk;
  Kernel kernel;
};

// The input coordinate of an output position, along the height (0) or the width (1).
double coordinate_of(const Call& call, int side, double position) {
  const std::string_view mode = call.word("coordinate_transformation_mode");
  const auto from = static_cast<double>(call.input(0).dim(side + 1));
  const auto to = static_cast<double>(call.output().dim(side + 1));
  const double scale = call.reals("scales")[side];
  const auto unscaled = [&](double value) {
    return scale != 0 ? value / scale : value * from / to;
  };
  const double length = scale != 0 ? from * scale : to;
  const bool is_one_pixel = static_cast<float>(length) <= 1;
  if (mode == "align_corners") return is_one_pixel ? 0 : position * (from - 1) / (length - 1);
  if (mode == "asymmetric") return unscaled(position);
  if (mode == "tf_half_pixel_for_nn") return unscaled(position + 0.5);
  if (mode == "pytorch_half_pixel" && is_one_pixel) return 0;
  const double margin = mode == "half_pixel_symmetric" ? (from - unscaled(to)) / 2 : 0;
  return margin + unscaled(position + 0.5) - 0.5;
}

double nearest(double coordinate, std::string_view mode) {
  if (mode == "floor") return std::floor(coordinate);
  if (mode == "ceil") return std::ceil(coordinate);
  return mode == "round_prefer_ceil" ? std::floor(coordinate + 0.5) : std::ceil(coordinate - 0.5);
}

// Taps depend on shapes alone. In double they settle ties that f32 would tip.
Buffer upload_taps(const Call& call, int side) {
  const auto last = static_cast<int32_t>(call.input(0).dim(side + 1) - 1);
  const int64_t count = call.output().size() == 0 ? 0 : call.output().dim(side + 1);
  std::vector<Tap> taps;
  for (int64_t position = 0; position < count; ++position) {
    double coordinate = coordinate_of(call, side, static_cast<double>(position));
    if (call.word("mode") == "nearest") coordinate = nearest(coordinate, call.word("nearest_mode"));
    coordinate = std::clamp<double>(coordinate, 0, last);
    const auto low = static_cast<int32_t>(coordinate);
    taps.push_back({low, coordinate > low ? low + 1 : low, static_cast<float>(coordinate - low)});
  }
  return {call, taps};
}

Run prepare_resize(const Call& call) {
  const bool copies = call.word("mode") == "nearest" && same_format(call.input(0), call.output());
  return [copies, sampler = Sampler(call, "resize"), rows = upload_taps(call, 0),
          columns = upload_taps(call, 1)](const Call& call) {
    sampler.walk(sampler.kernel, call, call.input(0), call.output(), sampler.images, rows, columns,
                 copies);
  };
}

Run prepare_roi_align(const Call& call) {
  require_dtype(call.input(1), float_dtypes | quantized_dtypes);
  require_dtype(call.input(2), s32_dtype);
  const Regions regions{format_of(call.input(1)), real_parameter(call, "spatial_scale"),
                        static_cast<int32_t>(call.integer("sampling_ratio")),
                        call.word("coordinate_transformation_mode") == "half_pixel",
                        call.word("mode") == "max"};
  return [regions, sampler = Sampler(call, "roi_align")](const Call& call) {
    sampler.walk(sampler.kernel, call, call.input(0), call.input(1), call.input(2), call.output(),
                 sampler.images, regions);
  };
}

}  // namespace

void add_sampling(plugin::Plugin& plugin) {
  add_kernel(plugin, "resize", "vectors", real_dtypes, 0, prepare_resize);
  add_kernel(plugin, "roi_align", "vectors", real_dtypes, 0, prepare_roi_align);
}

}  // namespace assay::opencl
