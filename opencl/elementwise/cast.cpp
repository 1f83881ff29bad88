// cast, quantize and dequantize.
#include "opencl/elementwise/cast.h"

#include "opencl/elementwise/dense.h"
#include "opencl/formats/decode.h"
#include "opencl/formats/runs.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr uint64_t narrow_dtypes = f8_dtypes | packed_dtypes;

enum Kind : int32_t { real, integer, truth };

Kind kind_of(const Tensor& tensor) {
  if (tensor.dtype() == ASSAY_BOOL) return truth;
  return has_dtype(tensor, any_float_dtypes | quantized_dtypes) ? real : integer;
}

// One program serves every pair of dtypes.
Split split_for_pair(const Call& call, const Tensor& x) {
  Split split = split_for(call, {bytes_of(x), bytes_of(call.output())});
  split.bytes = 0;
  return with_streaming(call, split);
}

Kernel cast_kernel(const Call& call, const Split& split, const std::string& name) {
  return split.kernel(call, {"elementwise/cast.cl"}, name);
}

Run prepare_narrow_cast(const Call& call) {
  require_dtype(call.input(0), core_dtypes | narrow_dtypes);
  require_dtype(call.output(), core_dtypes | narrow_dtypes);
  return [kernel = format_kernel(call, "cast_runs")](const Call& call) {
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    kernel(call, grid_of_items(divide_up(x.size(), run_length)), x, y, x.size(), format_of(x),
           format_of(y), kind_of(x), kind_of(y));
  };
}

Run prepare_cast(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  if ((plugin::dtypes(x.dtype(), y.dtype()) & narrow_dtypes) != 0) return prepare_narrow_cast(call);
  const Dimensions view = {{x.size(), {1, 1}}};
  const Kind from = kind_of(x);
  const Kind to = kind_of(y);
  if (auto dense = prepare_dense(call, {DenseFamily::cast}, view)) return *dense;
  if (from == real && to == real) return prepare_real_copy(call, 0, view);
  require_dtype(x, core_dtypes);
  require_dtype(y, core_dtypes);
  const bool longs = x.dtype() == ASSAY_S64 || y.dtype() == ASSAY_S64;
  const Split split = split_for_pair(call, x);
  return [from, to, walk = Walk(call, split, view),
          kernel =
              cast_kernel(call, split, longs ? "cast_longs" : "cast_integers")](const Call& call) {
    walk(kernel, call, call.input(0), call.output(), format_of(call.input(0)),
         format_of(call.output()), from, to);
  };
}

Run prepare_scaled(const Call& call, bool quantizes) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const Tensor quantized = quantizes ? y : x;
  require_dtype(quantizes ? x : y, float_dtypes);
  require(quantized.quantized(), "neither side is quantized");
  if (!quantized.per_channel()) return prepare_cast(call);

  const int axis = quantized.raw().scale_axis;
  const int64_t channels = x.dim(axis);
  const int64_t inner = x.size(axis + 1, x.rank());
  std::vector<float> factors;
  std::vector<float> zero_points;
  for (int64_t channel = 0; channel < channels; ++channel) {
    factors.push_back(quantizes ? 1 / quantized.scale(channel) : quantized.scale(channel));
    zero_points.push_back(static_cast<float>(quantized.zero_point(channel)));
  }
  const Split split = split_for_any_dtype(call);
  const Walk walk(call, split,
                  {{x.size(0, axis), {channels * inner, channels * inner, 0}},
                   {channels, {inner, inner, 1}},
                   {inner, {1, 1, 0}}});
  return
      [walk, kernel = cast_kernel(call, split, "cast_channels"),
       from = Format{storage_of(x.dtype()), 0, 1, 1}, to = Format{storage_of(y.dtype()), 0, 1, 1},
       factors = Buffer(call, factors), zero_points = Buffer(call, zero_points)](const Call& call) {
        walk(kernel, call, call.input(0), call.output(), from, to, factors, zero_points);
      };
}

Run prepare_dequantize(const Call& call) {
  if (has_dtype(call.input(0), block_dtypes)) return prepare_block_dequantize(call);
  return prepare_scaled(call, false);
}

}  // namespace

Run prepare_real_copy(const Call& call, int input, const Dimensions& view, Offsets origins) {
  require_dtype(call.input(input), float_dtypes | quantized_dtypes);
  require_dtype(call.output(), float_dtypes | quantized_dtypes);
  const Split split = split_for_pair(call, call.input(input));
  return [input, walk = Walk(call, split, view, origins),
          kernel = cast_kernel(call, split, "cast_reals")](const Call& call) {
    walk(kernel, call, call.input(input), call.output(), format_of(call.input(input)),
         format_of(call.output()));
  };
}

void add_casts(plugin::Plugin& plugin) {
  add_kernel(plugin, "cast", "vectors", core_dtypes | narrow_dtypes, ASSAY_IN_PLACE, prepare_cast);
  add_kernel(plugin, "quantize", "vectors", quantized_dtypes, 0,
             [](const Call& call) { return prepare_scaled(call, true); });
  add_kernel(plugin, "dequantize", "vectors", quantized_dtypes | block_dtypes, 0,
             prepare_dequantize);
}

}  // namespace assay::opencl
