// The host side of strips.cl.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/window/filters.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

constexpr int64_t max_strip_taps = 7;

struct Strip {
  int64_t rows;
  int64_t columns;
  int64_t lanes;
};

// A larger strip saves more reads, but needs more registers and leaves fewer work-items.
Strip strip_for(const Call& call, const Window& window) {
  constexpr int64_t most_taps_for_wide_vectors = 16;
  Strip strip = {.rows = window.stride[0] == 1 ? 4 : 2, .columns = 2, .lanes = 4};
  if (!worth_specializing(call, tap_count(window))) {
    strip.columns = 1;
  } else if (window.taps[0] * window.taps[1] > most_taps_for_wide_vectors) {
    strip = {.rows = 2, .columns = 4, .lanes = 2};
  }
  if (call.tuning(0) != 0) strip.rows = call.tuning(0);
  if (call.tuning(1) != 0) strip.columns = call.tuning(1);
  const bool windows_overlap_across = window.dilation[1] == 1 && window.stride[1] <= window.taps[1];
  if (!windows_overlap_across) strip.columns = 1;
  return strip;
}

class Strips {
 public:
  explicit Strips(const Call& call)
      : finish_(finish_of(call)),
        window_(window_of(call, call.input(1).dim(1), call.input(1).dim(2), max_strip_taps)) {
    require_gpu(call);
    require(
        std::max(window_.taps[0], window_.taps[1]) <= max_strip_taps &&
            window_.stride[0] <= window_.taps[0] && window_.dilation[0] == 1,
        "needs windows of up to 7x7 that touch or overlap downwards, without dilation that way");
    require(call.input(0).size() > 0, "needs a pixel to read");
    strip_ = strip_for(call, window_);
    deal_out(call);
    multipliers_ = multipliers_of(call);
    kernels_ = ByAlignment([&](bool aligned) { return build(call, aligned && has_whole_lanes()); });
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call) && has_whole_lanes();
    window_.aligned = finish_.aligned = aligned ? 1 : 0;
    const Kernel& kernel = kernels_.get(aligned);
    const Tensor x = call.input(0);
    const Tensor w = call.input(1);
    kernel(call, kernel.grid_for(item_count(window_) * bands_.value), x, format_of(x), w,
           format_of(w), bias_of(call), call.output(), multipliers_, window_, finish_, bands_);
  }

 private:
  bool has_whole_lanes() const {
    return window_.input[2] == window_.output[2] && window_.input[2] % strip_.lanes == 0;
  }

  void deal_out(const Call& call) {
    const auto [height, width, channels] = window_.output;
    // Offsets within a row of the input, and within a strip of the output, are ints.
    narrowed(int64_t{window_.input[1]} * window_.input[2]);
    narrowed(strip_.rows * (width + strip_.columns) * channels);
    bands_ = cut_into_bands(call, window_, strip_.lanes);
    window_.items_across = Divisor(divide_up(width, strip_.columns));
    window_.item_rows = narrowed(strip_.rows);
    window_.items_down = Divisor(divide_up(height, strip_.rows));
    narrowed(item_count(window_) * bands_.value);
  }

  Kernel build(const Call& call, bool aligned) const {
    std::vector<Define> defines;
    if (worth_specializing(call, tap_count(window_))) {
      defines = depthwise_dtypes(call, finish_, aligned);
      if (aligned) add_window(defines, window_);
    }
    defines.insert(
        defines.end(),
        {{"LANES", strip_.lanes}, {"STRIP_ROWS", strip_.rows}, {"STRIP_COLUMNS", strip_.columns}});
    return {call, {"window/strips.cl", defines}, "depthwise_strips", group_of_items(call)};
  }

  Finish finish_;
  Window window_;
  Strip strip_ = {};
  Divisor bands_;
  Buffer multipliers_;
  ByAlignment kernels_;
};

}  // namespace

void add_depthwise_strips(plugin::Plugin& plugin) {
  plugin::Description description =
      describe("depthwise_conv2d_strips", "depthwise_conv2d", layer_dtypes);
  description.tunables = {{"strip_rows", {0, 2, 4, 7}}, {"strip_columns", {0, 1, 2, 4}}};
  plugin.add(description, fitted([](const Call& call) { return Strips(call); }));
}

}  // namespace assay::opencl
