#include "reference/dot_product.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/interval.h"
#include "reference/operands.h"

namespace assay {
namespace {

// An s32 bias is drawn about as large as the sum that it is added to, so that neither hides the
// other. Two uniform 8-bit values have a product of about 2^12.
void size_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random) {
  if (bias.dtype() != DType::s32 || bias.size() == 0) return;
  const int64_t terms = signature.inputs[1].size() / bias.size();
  int64_t size = fill == Fill::exact ? 8 : 8192;
  for (int64_t covered = 4; covered <= terms; covered *= 4) size *= 2;
  for (int64_t index = 0; index < bias.size(); ++index) {
    bias.set_integer(index, random.integer(-size, size));
  }
}

void thin_inputs(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  const int64_t channels = std::max<int64_t>(signature.outputs[0].shape.back(), 1);
  const int64_t terms = signature.inputs[1].size() / channels;
  thin_specials(x, fill, static_cast<double>(terms), random);
}

}  // namespace

std::vector<Fill> dot_product_fills() {
  return {Fill::uniform, Fill::exact, Fill::positive, Fill::extremes, Fill::special};
}

std::string dot_product_bound() {
  return "K·u·Σ|terms|, for any order, fused or not. Exact on small integers. The statistical "
         "limits apply too. Quantized operands get 8u·Σ|terms| more, for dequantizing both "
         "factors, "
         "or scaling the integer sum, in f32.";
}

std::string layer_bound() {
  return dot_product_bound() +
         " The bias is a term. The clamp applies to both ends of the interval, after any slack, so "
         "a value well past a limit is exact.";
}

Bounded dot_product(const Sum& sum, const Tensor& x) {
  Bounded result = sum.result();
  if (is_quantized(x.dtype())) {
    // In f32, either both factors are dequantized, or the integer sum is converted and multiplied
    // by a product of scales; and there is a division by the output's scale.
    constexpr double scaling_error = 3 * multiply_error + 2 * ulp::divide;
    result.bound += scaling_error * f32_unit * sum.magnitude();
    result.rms *= 4;
  }
  return result;
}

std::vector<Input> layer_inputs(int channel_axis) {
  return {{.name = "x", .adjust = thin_inputs},
          {.name = "w",
           .constant = true,
           .channel_axis = [channel_axis](const Signature&) { return channel_axis; }},
          {.name = "bias", .optional = true, .constant = true, .adjust = size_bias}};
}

Param clamp_param() {
  return real_param("clamp", "-inf,inf", "the lowest and highest output, in real values", 2);
}

void resolve_layer(Signature& signature, Shape output) {
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", real_dtypes);
  require_same_kind(signature.inputs[1], "w", x);
  if (signature.inputs.size() > 2) {
    const TensorType& bias = signature.inputs[2];
    require_shape(bias, "bias", {output.back()});
    require_dtype(bias, "bias",
                  is_float(x.dtype) ? DTypeSet{x.dtype, DType::f32} : DTypeSet{DType::s32});
  }
  const std::vector<double>& clamp = signature.params.reals("clamp");
  const bool leaves_a_value = clamp[0] <= clamp[1] && clamp[0] < INFINITY && clamp[1] > -INFINITY;
  if (!leaves_a_value) {
    refuse("clamp={},{} leaves no finite value; it is low,high", clamp[0], clamp[1]);
  }
  signature.outputs.push_back(fitted(x, std::move(output)));
}

Cost layer_cost(const Signature& signature, double positions) {
  return {.flops = 2 * positions * static_cast<double>(signature.inputs[1].size()),
          .bytes = tensor_bytes(signature),
          .suits_matrix_units = true};
}

Epilogue::Epilogue(const Call& call)
    : inputs_(call.inputs),
      arithmetic_(call.arithmetic),
      low_(call.params.reals("clamp")[0]),
      high_(call.params.reals("clamp")[1]) {}

Bounded Epilogue::operator()(Sum sum, int64_t channel, bool unsure) const {
  const Tensor& x = inputs_[0];
  if (inputs_.size() > 2) {
    double scale = 1;
    if (is_quantized(x.dtype())) {
      const Quantization& weights = inputs_[1].type().quantization;
      scale = x.type().scale_at(0) * weights.scales[weights.per_channel() ? channel : 0];
    }
    sum.add(scale * inputs_[2].real(channel));
  }
  Bounded result = dot_product(sum, x);
  result.may_overflow = result.may_overflow || unsure;
  result = clamped_output(result, low_, high_, arithmetic_);
  // A kernel holds the limits in f32.
  const bool at_limit = result.value == low_ || result.value == high_;
  if (at_limit && !is_f32(result.value)) {
    result.bound += f32_unit * std::abs(result.value);
    result.rms_multiple = 0;  // that error is not one of the sum's
  }
  return result;
}

}  // namespace assay
