// The host side of depthwise.cl.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/layer/finish.h"
#include "opencl/layer/variants.h"
#include "opencl/window/spans.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

constexpr int64_t max_strip_taps = 7;

// A longer strip saves more reads, but under a stride it needs too many registers for the saving.
int64_t strip_rows(const Call& call) {
  if (call.tuning(0) != 0) return call.tuning(0);
  return call.integers("stride")[0] == 1 ? 4 : 2;
}

class Depthwise {
 public:
  Depthwise(const Call& call, bool strips)
      : finish_(finish_of(call)),
        window_(window_of(call, call.input(1).dim(1), call.input(1).dim(2),
                          strips ? strip_rows(call) : 1)),
        strips_(strips) {
    if (strips) {
      require_gpu(call);
      require(
          std::max(window_.taps[0], window_.taps[1]) <= max_strip_taps &&
              window_.stride[0] <= window_.taps[0] && window_.dilation[0] == 1,
          "needs windows of up to 7x7 that touch or overlap downwards, without dilation that way");
      require(call.input(0).size() > 0, "needs a pixel to read");
    }
    multipliers_ = multipliers_of(call);
    kernels_ = ByAlignment(
        [&](bool aligned) { return build(call, aligned && has_whole_vectors(call, window_)); });
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call) && has_whole_vectors(call, window_);
    window_.aligned = finish_.aligned = aligned ? 1 : 0;
    const Kernel& kernel = kernels_.get(aligned);
    const Tensor x = call.input(0);
    const Tensor w = call.input(1);
    kernel(call, kernel.grid_for(item_count(window_)), x, format_of(x), w, format_of(w),
           bias_of(call), call.output(), multipliers_, window_, finish_);
  }

 private:
  Kernel build(const Call& call, bool aligned) const {
    std::vector<Define> defines = {{"LANES", lanes_for(call)}, {"STRIP_ROWS", window_.item_rows}};
    if (worth_specializing(call, tap_count(window_))) {
      defines.insert(defines.end(), {{"STORAGE", storage_of(call.input(0).dtype())},
                                     {"W_STORAGE", storage_of(call.input(1).dtype())},
                                     {"Y_STORAGE", finish_.storage},
                                     {"BIAS_STORAGE", finish_.bias_storage},
                                     {"ALIGNED", aligned ? 1 : 0}});
      if (strips_ && aligned) {
        defines.insert(defines.end(), {{"TAPS_Y", window_.taps[0]},
                                       {"TAPS_X", window_.taps[1]},
                                       {"STRIDE_Y", window_.stride[0]}});
      }
    }
    const char* const name = strips_ ? "depthwise_strips" : "depthwise_direct";
    return {call, {"window/depthwise.cl", defines}, name, group_of_items(call)};
  }

  Finish finish_;
  Window window_;
  bool strips_;
  Buffer multipliers_;
  ByAlignment kernels_;
};

}  // namespace

void add_depthwise(plugin::Plugin& plugin) {
  plugin.add(describe("depthwise_conv2d_direct", "depthwise_conv2d", layer_dtypes),
             fitted(spans_or<Depthwise>(prepare_depthwise_spans, /*strips=*/false)));
  plugin::Description strips =
      describe("depthwise_conv2d_strips", "depthwise_conv2d", layer_dtypes);
  strips.tunables = {{"strip_rows", {0, 2, 4, 7}}};
  plugin.add(strips, fitted([](const Call& call) { return Depthwise(call, /*strips=*/true); }));
}

}  // namespace assay::opencl
