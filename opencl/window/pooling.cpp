// The host side of pooling.cl.
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/runtime/format.h"
#include "opencl/window/spans.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

enum class Mode : int32_t { maximum, mean, long_mean };

constexpr uint64_t pooled_dtypes = float_dtypes | q8_dtypes;
constexpr int64_t neighbours = 4;
constexpr int64_t most_sharers = 32;
constexpr int64_t local_bytes_per_sharer = 48;  // four floats and four longs
constexpr int64_t most_unrolled_taps = 25;
constexpr int64_t most_exact_taps = 65536;  // 8-bit values whose sum fits the 24 bits of a float

Mode mode_of(const Call& call) {
  if (call.op() == "max_pool2d") return Mode::maximum;
  const auto window = call.integers("window");
  return call.input(0).quantized() && window[0] * window[1] > most_exact_taps ? Mode::long_mean
                                                                              : Mode::mean;
}

// The work-items that may share a window. 1 if the device has no use or no room for more.
int64_t sharers_for(const Call& call) {
  if (!device_of(call).gpu) return 1;
  const int64_t items = limits_of(call).group_of(neighbours * most_sharers, local_bytes_per_sharer);
  return divide_up(items, neighbours);
}

class Pooling {
 public:
  explicit Pooling(const Call& call)
      : window_(window_of(call, call.integers("window")[0], call.integers("window")[1], 1)),
        mode_(mode_of(call)),
        sharers_(sharers_for(call)),
        count_padding_(mode_ != Mode::maximum && call.flag("count_include_pad")) {
    require(has_dtype(call.input(0), pooled_dtypes) &&
                has_dtype(call.output(), float_dtypes | quantized_dtypes),
            "needs float or 8-bit quantized tensors");
    require(!call.input(0).per_channel() && !call.output().per_channel(),
            "needs one scale a tensor");
    // Large windows with too few outputs to fill a GPU, as in global pooling, are shared.
    const bool has_few_outputs = item_count(window_) < 512 * device_of(call).compute_units;
    by_group_ = sharers_ > 1 && taps() >= most_sharers && has_few_outputs;
    kernels_ = ByAlignment(
        [&](bool aligned) { return build(call, aligned && has_whole_vectors(call, window_)); });
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call) && has_whole_vectors(call, window_);
    window_.aligned = aligned ? 1 : 0;
    const Kernel& kernel = kernels_.get(aligned);
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    if (by_group_) {
      kernel(call, kernel.grid_for(item_count(window_) * sharers_), x, format_of(x), y,
             format_of(y), window_, mode_, count_padding_, Divisor(window_.taps[1]));
    } else {
      kernel(call, kernel.grid_for(item_count(window_)), x, format_of(x), y, format_of(y), window_,
             mode_, count_padding_);
    }
  }

 private:
  int64_t taps() const { return int64_t{window_.taps[0]} * window_.taps[1]; }

  Kernel build(const Call& call, bool aligned) const {
    std::vector<Define> defines = {{"LANES", lanes_for(call)}, {"SHARERS", sharers_}};
    if (worth_specializing(call, tap_count(window_))) {
      defines.insert(defines.end(), {{"STORAGE", storage_of(call.input(0).dtype())},
                                     {"Y_STORAGE", storage_of(call.output().dtype())},
                                     {"MODE", static_cast<int64_t>(mode_)},
                                     {"ALIGNED", aligned ? 1 : 0}});
      if (taps() <= most_unrolled_taps) {
        defines.insert(defines.end(), {{"TAPS_Y", window_.taps[0]}, {"TAPS_X", window_.taps[1]}});
      }
    }
    const Program program = {"window/pooling.cl", defines};
    if (by_group_) return {call, program, "pool_by_group", {neighbours * sharers_}};
    return {call, program, "pool_by_item", group_of_items(call)};
  }

  Window window_;
  Mode mode_;
  int64_t sharers_;
  bool count_padding_;
  bool by_group_ = false;
  ByAlignment kernels_;
};

}  // namespace

void add_pooling(plugin::Plugin& plugin) {
  for (const char* op : {"max_pool2d", "avg_pool2d"}) {
    plugin.add(describe(op, op, pooled_dtypes), fitted(spans_or<Pooling>(prepare_pooling_spans)));
  }
}

}  // namespace assay::opencl
