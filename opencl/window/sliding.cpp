// The host side of sliding.cl.
#include <algorithm>
#include <limits>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/window/filters.h"

namespace assay::opencl {
namespace {

constexpr int64_t lanes = 2;

Window sliding_window(const Call& call) {
  require_gpu(call);
  Window window = window_of(call, call.input(1).dim(1), call.input(1).dim(2), /*item_rows=*/8);
  const int32_t taps = window.taps[0];
  const int32_t stride = window.stride[0];
  require((taps == 5 || taps == 7) && window.taps[1] == taps && stride <= 2 &&
              window.stride[1] == stride && window.dilation == std::array{1, 1},
          "needs a window of 5x5 or 7x7, a stride of 1 or 2, and no dilation");
  require(has_dtype(call.input(0), float_dtypes) && window.input[2] == window.output[2] &&
              window.input[2] % lanes == 0,
          "needs floats in an even number of channels, and no multiplier");
  require(call.input(0).size() > 0, "needs a pixel to read");
  narrowed(int64_t{std::max(window.input[1], window.output[1])} * window.input[2]);
  window.aligned = 1;
  return window;
}

// Wide strips read less, if there are enough of them to fill the device.
int64_t strip_columns(const Call& call, const Window& window) {
  const bool is_large = call.output().size() >= 12288 * device_of(call).compute_units;
  return window.stride[1] == 1 && is_large ? 4 : 2;
}

// Each strip spends steps on the rows above it, so strips are as long as keeps the device full.
int64_t strip_rows(const Call& call, const Window& window, int64_t items_per_strip_row) {
  if (call.tuning(0) != 0) return call.tuning(0);
  constexpr int64_t starting_steps = 3;  // to fetch the weights
  const int64_t resident_items = (window.taps[0] == 7 ? 256 : 384) * device_of(call).compute_units;
  const int64_t height = window.output[0];
  const int64_t idle_steps = divide_up(window.taps[0], window.stride[0]) - 1 + starting_steps;
  int64_t best_rows = 1;
  int64_t least_steps = std::numeric_limits<int64_t>::max();
  constexpr int64_t longest_strip = 128;
  for (int64_t rows = 1; rows <= std::min(height, longest_strip); ++rows) {
    const int64_t rounds = divide_up(divide_up(height, rows) * items_per_strip_row, resident_items);
    const int64_t steps = rounds * (rows + idle_steps);
    if (steps < least_steps) {
      least_steps = steps;
      best_rows = rows;
    }
  }
  return best_rows;
}

class Sliding {
 public:
  explicit Sliding(const Call& call) : finish_(finish_of(call)), window_(sliding_window(call)) {
    const int64_t columns = strip_columns(call, window_);
    finish_.aligned = 1;
    bands_ = cut_into_bands(call, window_, lanes);
    window_.items_across = Divisor(divide_up(window_.output[1], columns));
    window_.items_down = Divisor(1);
    window_.item_rows = narrowed(strip_rows(call, window_, items()));
    window_.items_down = Divisor(divide_up(window_.output[0], window_.item_rows));

    std::vector<Define> defines = depthwise_dtypes(call, finish_, /*aligned=*/true);
    add_window(defines, window_);
    defines.insert(defines.end(), {{"LANES", lanes}, {"COLUMNS", columns}});
    kernel_ =
        Kernel(call, {"window/sliding.cl", defines}, "depthwise_sliding", group_of_items(call));
    grid_ = kernel_.grid_for(items());
  }

  void run(const Call& call) const {
    const Tensor x = call.input(0);
    const Tensor w = call.input(1);
    kernel_(call, grid_, x, format_of(x), w, format_of(w), bias_of(call), call.output(),
            /*multipliers=*/Buffer(), window_, finish_, bands_);
  }

 private:
  int64_t items() const { return narrowed(item_count(window_) * bands_.value); }

  Finish finish_;
  Window window_;
  Divisor bands_;
  Grid grid_;
  Kernel kernel_;
};

}  // namespace

void add_sliding_depthwise(plugin::Plugin& plugin) {
  plugin::Description description =
      describe("depthwise_conv2d_sliding", "depthwise_conv2d", float_dtypes);
  description.alignment = 8;
  description.tunables = {{"strip_rows", {0, 1, 7, 14, 28, 56}}};
  plugin.add(description, fitted([](const Call& call) { return Sliding(call); }));
}

}  // namespace assay::opencl
