#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/images/sampling.h"
#include "reference/interval.h"

namespace assay {
namespace {

constexpr int64_t largest_side = int64_t{1} << 31;

void resolve_resize(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Params& params = signature.params;
  const bool linear = params.word("mode") == "linear";
  require_rank(x, "x", 4);
  if (linear) require_dtype(x, "x", real_dtypes);
  if (x.shape[1] == 0 || x.shape[2] == 0) refuse("x needs a height and a width of at least 1");
  const std::vector<double> scales = params.reals("scales");
  const bool scaled = scales[0] != 0 || scales[1] != 0;
  for (const double scale : scales) {
    if (scaled && !(scale >= 0x1p-31 && scale <= 0x1p31)) {
      refuse("scales must lie between 2^-31 and 2^31, unlike {}", scale);
    }
  }
  if (params.integers("sizes").empty()) {
    if (!scaled) refuse("needs sizes= or scales=");
    const auto size = [&](size_t axis) {
      const double product = scales[axis] * static_cast<double>(x.shape[axis + 1]);
      return static_cast<int64_t>(std::min(product, 0x1p62));
    };
    params.set_integers("sizes", {size(0), size(1)});
  }
  require_range(params, "sizes", 0, largest_side);
  const std::vector<int64_t>& sizes = params.integers("sizes");
  const Shape shape = {x.shape[0], sizes[0], sizes[1], x.shape[3]};
  signature.outputs.push_back(linear ? fitted(x, shape) : inherited(x, shape));
}

// Shrinking steps over pixels. Enlarging can blend each pair of rows once, and nearest only copies.
Cost resize_cost(const Signature& signature) {
  const bool linear = signature.params.word("mode") == "linear";
  const int64_t taps = linear ? 2 : 1;
  const TensorType& y = signature.outputs[0];
  TensorType read = signature.inputs[0];
  for (const size_t axis : {1, 2})
    read.shape[axis] = std::min(read.shape[axis], taps * y.shape[axis]);
  const auto outputs = static_cast<double>(y.size());
  return {.flops = (linear ? 8 : 1) * outputs,
          .bytes = static_cast<double>(read.byte_size() + y.byte_size()),
          .avoidable_flops = (linear ? 6 : 1) * outputs};
}

// Along one axis, the input coordinate of an output position is (position + lead) * step + shift.
class Coordinates {
 public:
  Coordinates(const Call& call, size_t axis) {
    const std::string& mode = call.params.word("coordinate_transformation_mode");
    const auto in = static_cast<double>(call.inputs[0].shape()[axis + 1]);
    const auto out = static_cast<double>(call.outputs[0].shape[axis + 1]);
    const double scale = call.params.reals("scales")[axis];
    numerator_ = scale != 0 ? 1 : in;
    denominator_ = scale != 0 ? scale : out;
    // As in ONNX, a scale gives a length that need not be whole.
    const double length = scale != 0 ? in * scale : out;
    const bool is_one_pixel = round_to(DType::f32, length) <= 1;
    if (is_one_pixel && (mode == "align_corners" || mode == "pytorch_half_pixel")) {
      numerator_ = 0;
    } else if (mode == "align_corners") {
      numerator_ = in - 1;
      denominator_ = length - 1;
      // The scale and its product are rounded, and those errors stay when 1 is taken from it.
      const bool has_exact_length = scale == 0 || (is_f32(scale) && is_f32(length));
      if (!has_exact_length) length_error_ = 2 * length / denominator_ + add_error;
    } else if (mode != "asymmetric") {
      lead_ = 0.5;
      shift_ = mode == "tf_half_pixel_for_nn" ? 0 : -0.5;
    }
    if (mode == "half_pixel_symmetric") {
      shift_ += (in - out * numerator_ / denominator_) / 2;
      cancelled_ = in;
    }
    // With a step that is a power of two, every way to compute a small coordinate is exact.
    exact_ = is_power_of_two(numerator_ / denominator_) && std::max(in, out) < 0x1p22 &&
             length_error_ == 0 && (cancelled_ == 0 || shift_ == -0.5);
  }

  Bounded at(int64_t position) const {
    const double product = (static_cast<double>(position) + lead_) * numerator_ / denominator_;
    // The step may be the reciprocal of a quotient; then there is a product and two sums.
    constexpr double step_error = 2 * (2 * ulp::divide);
    const double roundings =
        exact_ ? 0 : length_error_ + step_error + multiply_error + 2 * add_error;
    const double magnitude = product + std::abs(shift_) + cancelled_;
    return {product + shift_, roundings * f32_unit * magnitude};
  }

 private:
  double numerator_, denominator_;
  double lead_ = 0;
  double shift_ = 0;
  double cancelled_ = 0;
  double length_error_ = 0;
  bool exact_ = false;
};

double rounded_as(const std::string& mode, double position) {
  if (mode == "floor") return std::floor(position);
  if (mode == "ceil") return std::ceil(position);
  if (mode == "round_prefer_ceil") return std::floor(position + 0.5);
  return std::ceil(position - 0.5);
}

// The pixel that is nearest to the true coordinate, then any other that rounding could lead to.
std::vector<int64_t> nearest_pixels(const Bounded& coordinate, const std::string& mode,
                                    int64_t size) {
  const auto pixel = [&](double position) {
    const double whole = rounded_as(mode, position);
    return static_cast<int64_t>(std::clamp(whole, 0.0, static_cast<double>(size - 1)));
  };
  std::vector<int64_t> pixels = {pixel(coordinate.value)};
  const int64_t last = pixel(highest(coordinate));
  for (int64_t other = pixel(lowest(coordinate)); other <= last; ++other) {
    if (other != pixels[0]) pixels.push_back(other);
  }
  return pixels;
}

Oracle resize(const Call& call) {
  return [call, values = Reals(call.inputs[0]), rows = Coordinates(call, 0),
          columns = Coordinates(call, 1), linear = call.params.word("mode") == "linear",
          rounding = call.params.word("nearest_mode")](size_t, int64_t index) {
    const Pixel out = pixel_at(call.outputs[0].shape, index);
    const Plane plane{values, call.inputs[0].shape(), out.batch, out.channel};
    const Bounded y = rows.at(out.y);
    const Bounded x = columns.at(out.x);
    if (linear) return bilinear(plane, y, x, call.arithmetic.format).value;
    std::vector<Bounded> copies;
    for (const int64_t row : nearest_pixels(y, rounding, plane.shape[1])) {
      for (const int64_t column : nearest_pixels(x, rounding, plane.shape[2])) {
        copies.push_back(copy_of(call.inputs[0], plane.index(row, column), call.outputs[0]));
      }
    }
    return nearest_to_actual(copies, call, index);
  };
}

}  // namespace

void add_resize_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "resize",
      .summary = "Resamples x[N, H, W, C] to another height and width.",
      .inputs = {{"x"}},
      .params = {integer_param("sizes", "", "height,width; by default floor(input * scales)", 2),
                 real_param("scales", "0,0", "height,width; 0,0 means sizes / input, exactly", 2),
                 word_param("mode", {"nearest", "linear"}, "the interpolation"),
                 word_param("coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                             "align_corners", "asymmetric", "tf_half_pixel_for_nn"},
                            "from an output position to an input coordinate, as in ONNX"),
                 word_param("nearest_mode",
                            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                            "from a coordinate to a pixel")},
      .dtypes = float_dtypes + q8_dtypes,
      .example = "resize f32:1x5x7x3 sizes=9,12 mode=linear",
      .fills = {Fill::uniform, Fill::extremes, Fill::special, Fill::outliers, Fill::sparse},
      .resolve = resolve_resize,
      .oracle = resize,
      .cost = resize_cost,
      .follows_decisions = true,
      .family = "image",
      .bound = "A coordinate is computed in f32 and is within 13u, relatively; it is exact if its "
               "step is a power of two. Under align_corners, a length L = input·scale adds "
               "(2L / (L − 1) + 1)·u. nearest: exact, since it only copies; which pixel is "
               "nearest is a decision. linear: the coordinates' error times the range of the "
               "nearby pixels, and 10u of the largest, which allows a + (b − a)·t.",
      .benchmarks = {"resize {dtype}:1x56x56x64 sizes=112,112 mode=linear"},
      .draw = draw_resize,
  });
}

}  // namespace assay
