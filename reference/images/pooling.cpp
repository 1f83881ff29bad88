#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/sums.h"
#include "reference/window.h"

namespace assay {
namespace {

// How many of a window's taps lie before a position.
int64_t taps_before(const Slide& slide, int64_t output, int64_t position) {
  const int64_t distance = position - slide.position(output, 0);
  return std::clamp<int64_t>((distance + slide.dilation - 1) / slide.dilation, 0, slide.taps);
}

std::array<Slide, 2> pool_slides(const Shape& x, const Params& params) {
  return slides(x, params.integers("window")[0], params.integers("window")[1], params);
}

int64_t pooled_size(const Slide& slide, bool ceil_mode) {
  int64_t size = 0;
  if (ceil_mode && slide.room() > -slide.stride) {
    size = (slide.room() + slide.stride - 1) / slide.stride + 1;
    if (size > 1 && slide.position(size - 1, 0) >= slide.input) --size;
  } else {
    size = place_count(slide);
  }
  const auto check = [&](int64_t output) {
    if (taps_before(slide, output, 0) == taps_before(slide, output, slide.input)) {
      refuse("window {} along a side of {} holds nothing but padding", output, slide.input);
    }
  };
  // A window that starts in the input is fine, and none starts after it unless the last does.
  check(size - 1);
  for (int64_t output = 0; output < size && slide.position(output, 0) < 0; ++output) check(output);
  return size;
}

Shape pooled_shape(const Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const std::vector<int64_t>& window = signature.params.integers("window");
  require_dtype(x, "x", real_dtypes + integer_dtypes);
  check_window(signature, window[0], window[1]);
  const auto [rows, columns] = pool_slides(x.shape, signature.params);
  const bool ceil_mode = signature.params.flag("ceil_mode");
  return {x.shape[0], pooled_size(rows, ceil_mode), pooled_size(columns, ceil_mode), x.shape[3]};
}

// Calls `visit` with the index of each element of x in an output's window.
template <typename Visit>
void visit_window(const std::array<Slide, 2>& slides, const Pixel& out, int64_t channels,
                  Visit visit) {
  const auto& [rows, columns] = slides;
  const int64_t bottom = taps_before(rows, out.y, rows.input);
  const int64_t left = taps_before(columns, out.x, 0);
  const int64_t right = taps_before(columns, out.x, columns.input);
  for (int64_t tap_y = taps_before(rows, out.y, 0); tap_y < bottom; ++tap_y) {
    const int64_t row = (out.batch * rows.input + rows.position(out.y, tap_y)) * columns.input;
    for (int64_t tap_x = left; tap_x < right; ++tap_x) {
      visit((row + columns.position(out.x, tap_x)) * channels + out.channel);
    }
  }
}

Oracle max_pool(const Call& call) {
  return [call, x = Reals(call.inputs[0]),
          slides = pool_slides(call.inputs[0].shape(), call.params)](size_t, int64_t index) {
    const Shape& shape = call.outputs[0].shape;
    int64_t best = -1;
    visit_window(slides, pixel_at(shape, index), shape[3], [&](int64_t element) {
      if (best < 0 || x[element] > x[best] || std::isnan(x[element])) best = element;
    });
    return copy_of(call.inputs[0], best, call.outputs[0]);
  };
}

Oracle average_pool(const Call& call) {
  return [call, x = Reals(call.inputs[0]), with_padding = call.params.flag("count_include_pad"),
          slides = pool_slides(call.inputs[0].shape(), call.params)](size_t, int64_t index) {
    const Shape& shape = call.outputs[0].shape;
    const Pixel out = pixel_at(shape, index);
    Sum sum(call.arithmetic);
    visit_window(slides, out, shape[3], [&](int64_t element) { sum.add(x[element]); });
    const auto padded = [](const Slide& slide, int64_t output) {
      return taps_before(slide, output, slide.input + slide.after);
    };
    const auto terms = static_cast<double>(sum.rounding_count());
    const auto divisor = static_cast<double>(
        with_padding ? padded(slides[0], out.y) * padded(slides[1], out.x) : sum.count());
    // A kernel may scale each term, or each row's sum, rather than the total. So the result is
    // not exact even on integers, and two divisions count against the terms' magnitude.
    const FloatFormat& format = call.arithmetic.format;
    const double division_error = 2 * ulp::divide + excess_error(Function::divide, call.arithmetic);
    const double scaling_error = multiply_error + 2 * division_error;
    const double rounding = (terms + scaling_error) * format.unit * sum.magnitude() / divisor;
    const double flushed = terms * format.min_normal;
    const Bounded total = sum.result();
    return Bounded{.value = total.value / divisor,
                   .bound = rounding + flushed,
                   .may_overflow = total.may_overflow};
  };
}

std::vector<Param> pool_params() {
  std::vector<Param> params = window_params();
  params.insert(params.begin(), integer_param("window", required, "height,width", 2));
  params.push_back(flag_param("ceil_mode", false, "keep a last window that overhangs the end"));
  return params;
}

void thin_windows(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  const std::vector<int64_t>& window = signature.params.integers("window");
  thin_specials(x, fill, static_cast<double>(window[0] * window[1]), random);
}

Sums average_sums(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const std::array<Slide, 2> sides = pool_slides(x, signature.params);
  Sums sums = window_sums(x, sides, /*depth=*/1);
  sums.roundings = 2 * divide_error;
  const bool counts_padding = signature.params.flag("count_include_pad");
  sums.gain = 1 / static_cast<double>(counts_padding ? sides[0].taps * sides[1].taps : sums.terms);
  return sums;
}

Cost pool_cost(const Signature& signature) {
  const std::vector<int64_t>& window = signature.params.integers("window");
  const auto outputs = static_cast<double>(signature.outputs[0].size());
  const double flops = outputs * window[0] * window[1];
  const std::array<Slide, 2> slides = pool_slides(signature.inputs[0].shape, signature.params);
  // Windows that overlap can share nearly all of their work.
  return {.flops = flops,
          .bytes = tensor_bytes(signature) - unread_bytes(signature, slides),
          .avoidable_flops = flops - outputs};
}

}  // namespace

void add_pooling_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "max_pool2d",
      .summary = "The largest value in each window of x[N, H, W, C]. Padding is ignored.",
      .inputs = {{.name = "x", .adjust = thin_windows}},
      .params = pool_params(),
      .dtypes = float_dtypes + q8_dtypes,
      .example = "max_pool2d f32:1x9x7x5 window=3,3 stride=2 pad=1",
      .fills = {Fill::uniform, Fill::negative, Fill::extremes, Fill::special, Fill::masked,
                Fill::trend, Fill::outliers, Fill::dominant, Fill::sparse},
      .resolve =
          [](Signature& signature) {
            signature.outputs.push_back(inherited(signature.inputs[0], pooled_shape(signature)));
          },
      .oracle = max_pool,
      .cost = pool_cost,
      .family = "pooling",
      .bound = "Exact, since it only compares.",
      .benchmarks = {"max_pool2d {dtype}:1x112x112x64 window=3 stride=2 pad=1"},
      .draw = draw_pooling,
  });
  std::vector<Param> params = pool_params();
  params.push_back(flag_param("count_include_pad", false, "the divisor counts explicit padding"));
  catalogue.add({
      .name = "avg_pool2d",
      .summary = "The mean of each window of x[N, H, W, C].",
      .inputs = {{.name = "x", .adjust = thin_windows}},
      .params = params,
      .dtypes = float_dtypes + q8_dtypes,
      .example = "avg_pool2d f32:1x9x7x5 window=3,2 stride=2 pad=1",
      .fills = {Fill::uniform, Fill::positive, Fill::maximum, Fill::special, Fill::trend,
                Fill::outliers, Fill::dominant, Fill::sparse},
      .resolve =
          [](Signature& signature) {
            require_dtype(signature.inputs[0], "x", real_dtypes);
            signature.outputs.push_back(fitted(signature.inputs[0], pooled_shape(signature)));
          },
      .oracle = average_pool,
      .cost = pool_cost,
      .family = "pooling",
      .bound =
          "(K + 11)·u·Σ|terms| / divisor, since a kernel may scale each term, or each row's sum.",
      .benchmarks = {"avg_pool2d {dtype}:1x112x112x64 window=3 stride=2 pad=1"},
      .draw = draw_pooling,
      .contract_words = {.functions = {Function::divide}, .accumulator = true},
      .sums = average_sums,
  });
}

}  // namespace assay
