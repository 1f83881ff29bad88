// The host side of pooling.cl.
#include <algorithm>
#include <optional>

#include "opencl/common/mailbox.h"
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/runtime/format.h"
#include "opencl/window/spans.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

enum class Mode : int32_t { maximum, mean, long_mean };

constexpr uint64_t pooled_dtypes = float_dtypes | q8_dtypes;
constexpr int64_t most_unrolled_taps = 25;
constexpr int64_t most_exact_taps = 65536;  // 8-bit values whose sum fits the 24 bits of a float

Mode mode_of(const Call& call) {
  if (call.op() == "max_pool2d") return Mode::maximum;
  const auto window = call.integers("window");
  return call.input(0).quantized() && window[0] * window[1] > most_exact_taps ? Mode::long_mean
                                                                              : Mode::mean;
}

int64_t taps_of(const Window& window) { return int64_t{window.taps[0]} * window.taps[1]; }

// Sharing in pooling.cl.
struct Sharing {
  Divisor taps_x;
  Divisor parts;
  int32_t neighbours;
  int32_t is_global;
};

// Of a group that shares windows. 1 if the device has no use or no room for more.
int64_t sharing_items(const Call& call, const Window& window) {
  const auto local_bytes_per_item =
      static_cast<int64_t>(window.item_channels * (sizeof(float) + sizeof(int64_t)));
  return device_of(call).gpu ? limits_of(call).group_of(256, local_bytes_per_item) : 1;
}

// Large windows with too few outputs to fill a GPU, as in global pooling, are shared.
std::optional<Sharing> sharing_for(const Call& call, const Window& window, Mode mode) {
  constexpr int64_t least_taps = 16;
  constexpr int64_t least_item_taps = 8;
  constexpr int64_t least_neighbours = 8;
  const int64_t wanted_items = 768 * device_of(call).compute_units;
  const int64_t items = sharing_items(call, window);
  const int64_t outputs = std::max<int64_t>(item_count(window), 1);
  const int64_t taps = taps_of(window);
  if (items == 1 || taps < least_taps || 2 * outputs > wanted_items) return std::nullopt;

  const int64_t useful_sharers = std::min(wanted_items / outputs, taps / least_item_taps);
  const int64_t most_sharers = std::max<int64_t>(items / least_neighbours, 2);
  const auto sharers = std::min<int64_t>(std::bit_ceil<uint64_t>(useful_sharers), most_sharers);
  // Passing parts on takes as long as this many taps, and carries no long sums.
  constexpr int64_t taps_worth_parts = 16;
  const bool has_parts = mode != Mode::long_mean && taps > taps_worth_parts * sharers;
  const int64_t parts =
      has_parts ? std::clamp<int64_t>(useful_sharers / sharers, 1, 2 * sharers) : 1;
  const bool is_global = window.taps[0] == window.input[0] && window.taps[1] == window.input[1] &&
                         window.pad == std::array{0, 0, 0, 0} &&
                         window.dilation == std::array{1, 1} && window.output[0] == 1 &&
                         window.output[1] == 1;
  return Sharing{Divisor(window.taps[1]), Divisor(parts), narrowed(items / sharers),
                 is_global ? 1 : 0};
}

// On a GPU, narrow elements come in vectors of eight, where those are whole and there are enough.
Window pooling_window(const Call& call) {
  constexpr int32_t wide_lanes = 8;
  constexpr int64_t least_wide_elements = 1 << 20;
  const auto taps = call.integers("window");
  Window window = window_of(call, taps[0], taps[1], /*item_rows=*/1);
  const bool is_narrow = call.input(0).dtype() != ASSAY_F32 && call.output().dtype() != ASSAY_F32;
  if (device_of(call).gpu && is_narrow && window.input[2] % wide_lanes == 0 &&
      call.input(0).size() >= least_wide_elements) {
    window.item_channels = wide_lanes;
    window.items_per_pixel = Divisor(window.output[2] / wide_lanes);
  }
  return window;
}

class Pooling {
 public:
  explicit Pooling(const Call& call)
      : window_(pooling_window(call)),
        mode_(mode_of(call)),
        sharing_(sharing_for(call, window_, mode_)),
        count_padding_(mode_ != Mode::maximum && call.flag("count_include_pad")) {
    require(has_dtype(call.input(0), pooled_dtypes) &&
                has_dtype(call.output(), float_dtypes | quantized_dtypes),
            "needs float or 8-bit quantized tensors");
    require(!call.input(0).per_channel() && !call.output().per_channel(),
            "needs one scale a tensor");
    if (sharing_ && sharing_->parts.value > 1) {
      const int64_t letters =
          window_.item_channels / 2 * item_count(window_) * sharing_->parts.value;
      mailbox_ = Mailbox(call, letters, /*awaited_later=*/0);
    }
    kernels_ = ByAlignment(
        [&](bool aligned) { return build(call, aligned && has_whole_vectors(call, window_)); });
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call) && has_whole_vectors(call, window_);
    window_.aligned = aligned ? 1 : 0;
    const Kernel& kernel = kernels_.get(aligned);
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    if (sharing_) {
      const Grid grid = {divide_up(item_count(window_), sharing_->neighbours) *
                         sharing_->parts.value};
      mailbox_(kernel, call, grid, x, format_of(x), y, format_of(y), window_, mode_, count_padding_,
               *sharing_);
    } else {
      kernel(call, kernel.grid_for(item_count(window_)), x, format_of(x), y, format_of(y), window_,
             mode_, count_padding_);
    }
  }

 private:
  Kernel build(const Call& call, bool aligned) const {
    const int64_t items = sharing_ ? sharing_items(call, window_) : 1;
    const int64_t lanes = device_of(call).gpu ? window_.item_channels : lanes_for(call);
    std::vector<Define> defines = {{"LANES", lanes}, {"ITEMS", items}};
    if (worth_specializing(call, tap_count(window_))) {
      defines.insert(defines.end(), {{"STORAGE", storage_of(call.input(0).dtype())},
                                     {"Y_STORAGE", storage_of(call.output().dtype())},
                                     {"MODE", static_cast<int64_t>(mode_)},
                                     {"ALIGNED", aligned ? 1 : 0}});
      if (!sharing_ && taps_of(window_) <= most_unrolled_taps) {
        defines.insert(defines.end(), {{"TAPS_Y", window_.taps[0]}, {"TAPS_X", window_.taps[1]}});
      }
    }
    const Program program = {"window/pooling.cl", defines};
    if (sharing_) return {call, program, "pool_by_group", {items}};
    return {call, program, "pool_by_item", group_of_items(call)};
  }

  Window window_;
  Mode mode_;
  std::optional<Sharing> sharing_;
  bool count_padding_;
  Mailbox mailbox_;
  ByAlignment kernels_;
};

}  // namespace

void add_pooling(plugin::Plugin& plugin) {
  for (const char* op : {"max_pool2d", "avg_pool2d"}) {
    plugin.add(describe(op, op, pooled_dtypes), fitted(spans_or<Pooling>(prepare_pooling_spans)));
  }
}

}  // namespace assay::opencl
