#include "reference/products/dot_product.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/interval.h"
#include "reference/operands.h"
#include "reference/products/bias.h"

namespace assay {
namespace {

void thin_inputs(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  const int64_t channels = std::max<int64_t>(signature.outputs[0].shape.back(), 1);
  const int64_t terms = signature.inputs[1].size() / channels;
  thin_specials(x, fill, static_cast<double>(terms), random);
}

// A convolution with slack may be an FFT, or another that has no word. It mixes each term with its
// neighbours, so its error follows max|x|·Σ|w| even where an output's own terms are small or 0, and
// no multiple of Σ|terms| covers that. Values of one size have a Σ|terms| above this share of it.
std::vector<double> transform_bounds(const Call& call) {
  constexpr double share = 1.0 / 32;
  const Tensor& x = call.inputs[0];
  const Tensor& w = call.inputs[1];
  const bool has_window = w.type().rank() == 4 && w.shape()[1] * w.shape()[2] > 1;
  if (call.arithmetic.slack <= 1 || !has_window || !is_float(x.dtype()) || w.size() == 0) return {};
  const auto finite_size = [](double value) { return std::isfinite(value) ? std::abs(value) : 0; };
  double largest = 0;
  for (int64_t i = 0; i < x.size(); ++i) largest = std::max(largest, finite_size(x.real(i)));

  const int64_t channels = call.outputs[0].shape.back();
  const int64_t terms = w.size() / channels;
  const Rows filters(w.shape(), w.shape()[0] == channels ? 0 : 3);
  const double per_weight =
      static_cast<double>(terms) * call.arithmetic.format.unit * share * largest;
  std::vector<double> bounds(channels);
  for (int64_t i = 0; i < w.size(); ++i) {
    bounds[filters.position_of(i)] += per_weight * finite_size(w.real(i));
  }
  return bounds;
}

// As in ONNX's MatMulInteger, where nothing is scaled.
bool is_integer_product(const Call& call) {
  const auto is_unscaled = [](const Tensor& operand) {
    const std::vector<float>& scales = operand.type().quantization.scales;
    return !scales.empty() && std::ranges::count(scales, 1.0F) == std::ssize(scales);
  };
  return is_integer(call.outputs[0].dtype) && is_unscaled(call.inputs[0]) &&
         is_unscaled(call.inputs[1]);
}

Bounded sum_of_products(const Sum& sum, const Tensor& x, bool in_integers) {
  Bounded result = sum.result();
  if (in_integers) return {result.value};
  if (is_quantized(x.dtype())) {
    // In f32, either both factors are dequantized, or the integer sum is converted and multiplied
    // by a product of scales; and there is a division by the output's scale.
    constexpr double scaling_error = 3 * multiply_error + 2 * ulp::divide;
    result.bound += scaling_error * f32_unit * sum.magnitude();
    result.rms *= 4;
  }
  return result;
}

}  // namespace

std::vector<Fill> dot_product_fills() {
  return {Fill::uniform, Fill::exact,    Fill::positive, Fill::extremes, Fill::special,
          Fill::trend,   Fill::outliers, Fill::dominant, Fill::sparse};
}

std::string dot_product_bound() {
  return "K·u·Σ|terms|, for any order, fused or not. Exact on small integers. The statistical "
         "limits apply too. Quantized operands get 8u·Σ|terms| more, for dequantizing both "
         "factors, "
         "or scaling the integer sum, in f32. Where every scale is 1 and the output is an integer, "
         "it is exact.";
}

std::string layer_bound() {
  return dot_product_bound() +
         " The bias is a term. The clamp applies to both ends of the interval, after any slack, so "
         "a value well past a limit is exact.";
}

ContractWords product_words() {
  return {.rounding_points = {RoundingPoint::sum, RoundingPoint::partials},
          .operands = OperandCuts::replayed,
          .accumulator = true};
}

Bounded dot_product(const Sum& sum, const Call& call) {
  const Bounded result = sum_of_products(sum, call.inputs[0], is_integer_product(call));
  if (!call.arithmetic.shortcuts.rounds(RoundingPoint::sum)) return result;
  return with_error(result, rounding_error(RoundingPoint::sum, result, call.arithmetic));
}

std::vector<Input> layer_inputs(int channel_axis) {
  return {{.name = "x", .adjust = thin_inputs},
          {.name = "w",
           .constant = true,
           .channel_axis = [channel_axis](const Signature&) { return channel_axis; }},
          {.name = "bias", .optional = true, .constant = true, .adjust = adjust_bias}};
}

Param clamp_param() {
  return real_param("clamp", "-inf,inf", "the lowest and highest output, in real values", 2);
}

void resolve_layer(Signature& signature, Shape output) {
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", real_dtypes);
  require_same_kind(signature.inputs[1], "w", x);
  resolve_layer_end(signature, std::move(output));
}

void resolve_layer_end(Signature& signature, Shape output) {
  const TensorType& x = signature.inputs[0];
  if (signature.inputs.size() > 2) {
    const TensorType& bias = signature.inputs[2];
    require_shape(bias, "bias", {output.back()});
    DTypeSet dtypes = is_float(x.dtype) ? DTypeSet{x.dtype, DType::f32} : DTypeSet{DType::s32};
    if (storage_float_dtypes.contains(x.dtype)) dtypes = dtypes + float_dtypes;
    require_dtype(bias, "bias", dtypes);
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
      bias_(call.inputs.size() > 2 ? &call.inputs[2] : nullptr),
      arithmetic_(call.arithmetic),
      low_(call.params.reals("clamp")[0]),
      high_(call.params.reals("clamp")[1]),
      in_integers_(is_integer_product(call)),
      least_bounds_(transform_bounds(call)) {}

Epilogue::Epilogue(const Call& call, const Tensor* bias)
    : inputs_(call.inputs), bias_(bias), arithmetic_(call.arithmetic) {}

Bounded Epilogue::operator()(Sum sum, int64_t channel, const Bounded& error) const {
  const Tensor& x = inputs_[0];
  Bounded errors = error;
  if (arithmetic_.shortcuts.rounds(RoundingPoint::sum)) {
    const Bounded before_bias = with_error(sum.result(), error);
    errors = with_error(errors, rounding_error(RoundingPoint::sum, before_bias, arithmetic_));
  }
  if (bias_ != nullptr) {
    double scale = 1;
    if (is_quantized(x.dtype())) {
      const Quantization& weights = inputs_[1].type().quantization;
      scale = x.type().scale_at(0) * weights.scales[weights.per_channel() ? channel : 0];
    }
    sum.add(scale * bias_->real(channel));
  }
  Bounded result = sum_of_products(sum, x, in_integers_);
  if (errors.bound > 0 || errors.may_overflow) result = with_error(result, errors);
  if (!least_bounds_.empty()) result.bound = std::max(result.bound, least_bounds_[channel]);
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
