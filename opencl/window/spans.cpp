// The host side of spans.cl.
#include "opencl/window/spans.h"

#include <algorithm>

#include "opencl/layer/finish.h"
#include "opencl/window/window.h"

namespace assay::opencl {
namespace {

constexpr int64_t lanes = 16;
constexpr int64_t vectors_at_once = 4;
constexpr int64_t least_pixels = 16;
constexpr int64_t items_per_core = 8;
// The most 8-bit values, and products of two, whose sum fits the 24 bits of a float.
constexpr int64_t most_exact_values = 65536;
constexpr int64_t most_exact_products = 256;

// Spans in spans.cl.
struct Spans {
  Divisor channel_parts;
  Divisor row_parts;
  Divisor out_height;
  int32_t channels;  // of a work-item
  int32_t pixels;
  // The outputs whose windows lie within the image's width.
  int32_t inner_begin;
  int32_t inner_end;
};

// A work-item takes a whole row, unless that would leave cores idle.
Spans spans_of(const Call& call, const Window& window) {
  const auto [height, width, channels] = window.output;
  const int64_t rows = std::max<int64_t>(int64_t{window.images} * height, 1);
  const int64_t parts = divide_up(items_per_core * device_of(call).compute_units, rows);
  const int64_t pixels = std::max(divide_up(width, parts), least_pixels);
  const Divisor row_parts(divide_up(width, pixels));
  const int64_t channel_parts = divide_up(parts, row_parts.value);
  const int64_t item_channels =
      round_up(divide_up(std::max(channels, 1), channel_parts), vectors_at_once * lanes);

  const int64_t stride = window.stride[1];
  const int64_t left = window.pad[1];
  const int64_t reach = int64_t{window.taps[1] - 1} * window.dilation[1];
  return {.channel_parts = Divisor(divide_up(channels, item_channels)),
          .row_parts = row_parts,
          .out_height = Divisor(height),
          .channels = narrowed(item_channels),
          .pixels = narrowed(pixels),
          .inner_begin = narrowed(divide_up(left, stride)),
          .inner_end =
              narrowed(divide_up(std::max<int64_t>(window.input[1] + left - reach, 0), stride))};
}

bool has_only_singles(const Call& call) {
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.input(i).dtype() != ASSAY_F32) return false;
  }
  return call.output().dtype() == ASSAY_F32;
}

bool suits_spans(const Call& call, int64_t taps, int64_t most_exact_taps) {
  const Tensor x = call.input(0);
  if (device_of(call).gpu || x.dim(3) != call.output().dim(3)) return false;
  if (x.quantized() && taps > most_exact_taps) return false;
  return x.dim(3) >= lanes || has_only_singles(call);
}

class SpanKernel {
 public:
  SpanKernel(const Call& call, const std::string& name, int64_t taps_y, int64_t taps_x)
      : window_(window_of(call, taps_y, taps_x, 1)),
        spans_(spans_of(call, window_)),
        items_(narrowed(window_.images * spans_.out_height.value * spans_.row_parts.value *
                        spans_.channel_parts.value)),
        kernel_(call, {"window/spans.cl", {{"SINGLES", has_only_singles(call)}}}, name,
                {.items = 1}) {}

  template <typename... More>
  void operator()(const Call& call, const More&... more) const {
    const Tensor x = call.input(0);
    kernel_(call, {items_}, x, format_of(x), call.output(), window_, spans_, more...);
  }

 private:
  Window window_;
  Spans spans_;
  int64_t items_;
  Kernel kernel_;
};

}  // namespace

std::optional<Run> prepare_depthwise_spans(const Call& call) {
  const Tensor w = call.input(1);
  if (!suits_spans(call, w.dim(1) * w.dim(2), most_exact_products)) return std::nullopt;
  const Finish finish = finish_of(call);
  return [finish, kernel = SpanKernel(call, "depthwise_spans", w.dim(1), w.dim(2)),
          multipliers = multipliers_of(call)](const Call& run) {
    kernel(run, run.input(1), format_of(run.input(1)), bias_of(run), multipliers, finish);
  };
}

std::optional<Run> prepare_pooling_spans(const Call& call) {
  const auto taps = call.integers("window");
  if (!suits_spans(call, int64_t{narrowed(taps[0])} * narrowed(taps[1]), most_exact_values)) {
    return std::nullopt;
  }
  require_dtype(call.input(0), real_dtypes);
  require_dtype(call.output(), float_dtypes | quantized_dtypes);
  const bool is_mean = call.op() == "avg_pool2d";
  const char* const name = is_mean ? "avg_pool_spans" : "max_pool_spans";
  return [kernel = SpanKernel(call, name, taps[0], taps[1]),
          count_padding = is_mean && call.flag("count_include_pad")](const Call& run) {
    kernel(run, format_of(run.output()), count_padding);
  };
}

}  // namespace assay::opencl
