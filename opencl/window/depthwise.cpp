// The host side of depthwise.cl.
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/window/filters.h"
#include "opencl/window/spans.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

class Depthwise {
 public:
  explicit Depthwise(const Call& call)
      : finish_(finish_of(call)),
        window_(window_of(call, call.input(1).dim(1), call.input(1).dim(2), /*item_rows=*/1)) {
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
    std::vector<Define> defines;
    if (worth_specializing(call, tap_count(window_))) {
      defines = depthwise_dtypes(call, finish_, aligned);
    }
    defines.push_back({"LANES", lanes_for(call)});
    return {call, {"window/depthwise.cl", defines}, "depthwise_direct", group_of_items(call)};
  }

  Finish finish_;
  Window window_;
  Buffer multipliers_;
  ByAlignment kernels_;
};

}  // namespace

void add_depthwise(plugin::Plugin& plugin) {
  plugin.add(describe("depthwise_conv2d_direct", "depthwise_conv2d", layer_dtypes),
             fitted(spans_or<Depthwise>(prepare_depthwise_spans)));
}

}  // namespace assay::opencl
