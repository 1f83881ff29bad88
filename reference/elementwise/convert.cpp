// cast, quantize and dequantize.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/op/elementwise_blocks.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/quantized/decoding.h"

namespace assay {
namespace {

// f32 holds a float exactly. It rounds a wide integer once, and a quantized value twice, if that
// is taken as stored * scale - zero_point * scale.
Bounded as_f32(const Tensor& x, int64_t index) {
  if (is_block(x.dtype())) return decoded(x, index);
  const double value = x.real(index);
  if (is_float(x.dtype())) return {value};
  if (std::abs(value) > 0x1p53) return {value, f32_unit * std::abs(value)};
  const double scale = x.type().scale_at(index);
  if (!is_quantized(x.dtype()) || is_power_of_two(scale)) return in_f32(value);
  const double steps = std::abs(x.stored(index)) + std::abs(x.type().zero_point_at(index));
  return {value, 2 * f32_unit * scale * steps};
}

Bounded to_quantized(const Tensor& x, int64_t index, const TensorType& y) {
  Bounded result = as_f32(x, index);
  if (std::isnan(result.value)) return {0};
  if (std::isinf(result.value)) return result;
  const double scale = y.scale_at(index);
  const double steps = std::abs(result.value / scale);
  // Scaling by a power of two is exact, so a tie stays one and has to go to even.
  if (is_power_of_two(scale) && steps - std::floor(steps) == 0.5) return result;
  // The reciprocal of the scale, the product, and a zero point that is added before rounding.
  const double of_scaling = (divide_error + add_error) * steps;
  const double of_zero_point = std::abs(y.zero_point_at(index));
  result.bound += f32_unit * scale * (of_scaling + of_zero_point);
  return result;
}

int64_t truncated(double value, DType dtype) {
  const IntegerRange range = integer_range(dtype);
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(range.min)) return range.min;
  if (value >= static_cast<double>(range.max)) return range.max;
  return static_cast<int64_t>(value);
}

Bounded to_integer(const Tensor& x, int64_t index, DType dtype) {
  if (!is_float(x.dtype()) && !is_quantized(x.dtype())) {
    return exactly(wrap_to(dtype, x.integer(index)));
  }
  // Dequantizing in f32 may carry a value across an integer.
  const int64_t exact = truncated(x.real(index), dtype);
  const int64_t tipped = truncated(round_to(DType::f32, x.real(index)), dtype);
  return exact == tipped ? exactly(exact)
                         : either({static_cast<double>(exact)}, {static_cast<double>(tipped)});
}

Oracle convert_oracle(const Call& call) {
  return [&x = call.inputs[0], &y = call.outputs[0]](size_t, int64_t index) {
    if (y.dtype == DType::boolean) return exactly(x.real(index) != 0 ? 1 : 0);
    if (is_integer(y.dtype)) return to_integer(x, index, y.dtype);
    return is_quantized(y.dtype) ? to_quantized(x, index, y) : as_f32(x, index);
  };
}

BlockOracle convert_blocks(const Call& call) { return from_table(call, convert_oracle); }

int channel_axis(const Signature& signature) {
  return static_cast<int>(signature.params.integer("axis"));
}

// The `resolve` of a conversion from one of `inputs`, with scales along an axis.
std::function<void(Signature&)> resolve_scaled(DTypeSet inputs, DType output) {
  return [=](Signature& signature) {
    const TensorType& x = signature.inputs[0];
    require_dtype(x, "x", inputs);
    const int axis = normalize_axis(signature.params.integer("axis"), std::max(x.rank(), 1));
    signature.params.set_integers("axis", {axis});
    signature.outputs = {{output, x.shape}};
  };
}

}  // namespace

void add_convert_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "cast",
      .summary = "Converts x to the type in out=. Reals truncate and saturate to integers, with "
                 "NaN as 0; integers wrap; quantized outputs round to nearest and saturate. f8e4m3 "
                 "has no infinities, and saturates.",
      .inputs = {{"x"}},
      .outputs = {{.name = "y", .stated = true}},
      .dtypes = number_dtypes + storage_float_dtypes + packed_dtypes,
      .example = "cast f32:3x4 out=f16",
      .fills = {Fill::wide, Fill::uniform, Fill::sweep, Fill::extremes, Fill::special, Fill::halves,
                Fill::outliers, Fill::sparse},
      .resolve =
          [](Signature& signature) {
            signature.outputs = {fitted(signature.inputs[0], signature.inputs[0].shape)};
          },
      .oracle = convert_oracle,
      .family = "convert",
      .bound = "To an integer or bool: exact, but a quantized value that f32 rounds across an "
               "integer may truncate either way. To a float: exact from a float, one rounding to "
               "f32 from an integer, and the bound of dequantize from a quantized value. To a "
               "quantized dtype: that, and the bound of quantize.",
      .benchmarks = {"cast f16:512x1024 out=f32", "cast bf16:512x1024 out=f32",
                     "cast qasymm8@0.05,128:512x1024 out=f32",
                     "cast qasymm8_signed@0.05,-3:512x1024 out=f32", "cast s32:512x1024 out=f32",
                     "cast f32:512x1024 out=f16"},
      .block_oracle = convert_blocks,
      .draw = draw_cast,
  });
  const Param axis = integer_param("axis", "-1", "the axis of per-channel scales");
  catalogue.add({
      .name = "quantize",
      .summary = "round(x / scale) + zero_point, saturated. Ties go to even, and NaN to the zero "
                 "point.",
      .inputs = {{"x"}},
      .params = {axis},
      .outputs =
          {{.name = "y", .stated = true, .channel_axis = channel_axis, .dtypes = quantized_dtypes}},
      .dtypes = quantized_dtypes,
      .example = "quantize f32:3x4 out=qasymm8@0.01,128",
      .fills = {Fill::uniform, Fill::wide, Fill::halves, Fill::sweep, Fill::extremes, Fill::special,
                Fill::outliers, Fill::sparse},
      .resolve = resolve_scaled(float_dtypes, DType::qasymm8),
      .oracle = convert_oracle,
      .case_dtype = output_dtype,
      .requantizes = false,
      .family = "convert",
      .bound = "u·(7·|y / scale| + |zero point|) steps, for a reciprocal scale and a zero point "
               "that is added before rounding. It gets no quarter step, and an exact tie under a "
               "scale that is a power of two must go to even.",
      .benchmarks = {"quantize f32:512x1024 out={dtype}"},
      .block_oracle = convert_blocks,
      .draw = draw_scaled_conversion,
  });
  catalogue.add({
      .name = "dequantize",
      .summary = "scale * (x - zero_point), or the values of a block format, as f32 unless out= "
                 "says otherwise.",
      .inputs = {{.name = "x", .channel_axis = channel_axis}},
      .params = {axis},
      .outputs = {{.name = "y", .dtypes = float_dtypes}},
      .dtypes = quantized_dtypes + block_dtypes,
      .example = "dequantize qasymm8@0.01,128:3x4",
      .fills = {Fill::uniform, Fill::extremes, Fill::sparse, Fill::sweep},
      .resolve = resolve_scaled(quantized_dtypes + block_dtypes, DType::f32),
      .oracle = convert_oracle,
      .family = "convert",
      .bound = "2u·scale·(|q| + |zero point|) for the stored value q, since a kernel may take "
               "q·scale − zero point·scale. Exact if the scale is a power of two. " +
               std::string(decoding_bound),
      .benchmarks = {"dequantize {dtype}:512x1024", "dequantize q4_k:512x1024"},
      .block_oracle = convert_blocks,
      .draw = draw_scaled_conversion,
  });
}

}  // namespace assay
