#include "neon/gemm/layer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace assay::neon {
namespace {

constexpr int64_t widest_panel = 32;

int32_t lowest_stored(const Tensor& tensor) { return tensor.dtype() == ASSAY_QASYMM8 ? 0 : -128; }

// The largest |stored - zero_point|.
double reach(const Tensor& tensor, int64_t channel) {
  const int32_t below = tensor.zero_point(channel) - lowest_stored(tensor);
  return std::max(below, 255 - below);
}

void load_bias(Layer& layer, const Tensor& bias) {
  require(bias.raw().constant != 0, "the bias must be constant");
  if (is_quantized(layer.operand)) {
    require(bias.dtype() == ASSAY_S32, "a quantized layer needs an s32 bias");
    std::copy_n(bias.data<const std::byte>(), 4 * bias.size(), layer.bias[0]);
  } else {
    Conversion(bias, layer.operand)({bias.data<const std::byte>()}, {layer.bias[0]}, 1,
                                    bias.size());
  }
}

// Between these scales, rounding the multiplier and the addition to the bias moves a result by at
// most a 32nd of a step.
constexpr double least_fixed_scale = 0x1p-19;
constexpr double most_fixed_scale = 0x1p-4;

// `largest_sums` bounds the size of each channel's sums.
void try_fixed_point(Layer& layer, const Tensor& y, const std::vector<double>& largest_sums) {
  const double shift = y.zero_point() - lowest_stored(y) + INT8_MIN + 0.5;
  const auto offset = [&](size_t channel) { return std::rint(shift / layer.scales[channel]); };
  for (size_t channel = 0; channel < largest_sums.size(); ++channel) {
    const double scale = layer.scales[channel];
    if (!(scale >= least_fixed_scale && scale <= most_fixed_scale)) return;
    const double largest = largest_sums[channel] + std::fabs(offset(channel));
    if (largest > INT32_MAX || largest * scale >= INT16_MAX - 1) return;
  }
  layer.multipliers.resize(layer.scales.size());
  auto* const bias = reinterpret_cast<int32_t*>(layer.bias[0]);
  for (size_t channel = 0; channel < largest_sums.size(); ++channel) {
    layer.multipliers[channel] = static_cast<int32_t>(std::rint(layer.scales[channel] * 0x1p31));
    bias[channel] += static_cast<int32_t>(offset(channel));
  }
}

void load_quantization(Layer& layer, const Call& call, int64_t depth) {
  const Tensor x = call.input(0), w = call.input(1), y = call.output();
  require(!x.per_channel() && !y.per_channel() && (!w.per_channel() || call.op() != "matmul"),
          "only weights may be quantized per channel");
  layer.gives_unquantized = !y.quantized();
  layer.gives_integers = y.dtype() == ASSAY_S32;
  const int64_t channels = y.dim(-1);
  layer.scales.resize(channels + widest_panel);
  std::vector<int32_t> stored(channels + widest_panel), converted(channels + widest_panel);
  std::vector<double> largest_sums(channels);
  bool all_zero = true, all_same = true;
  for (int64_t channel = 0; channel < channels; ++channel) {
    layer.scales[channel] = static_cast<float>(double{x.scale()} * w.scale(channel) / y.scale());
    stored[channel] = w.zero_point(channel);
    converted[channel] = layer.weights.around(stored[channel]).converted_zero();
    all_same = all_same && stored[channel] == stored[0];
    all_zero = all_zero && converted[channel] == 0;
    int32_t bias;
    std::memcpy(&bias, layer.bias_from(channel), sizeof(bias));
    largest_sums[channel] = reach(x, 0) * reach(w, channel) * depth + std::fabs(bias);
    layer.may_overflow = layer.may_overflow || largest_sums[channel] > INT32_MAX;
  }
  if (!all_same) layer.weight_zero_points = std::move(stored);
  if (!all_zero) layer.converted_zeros = std::move(converted);
  if (y.quantized()) try_fixed_point(layer, y, largest_sums);
}

}  // namespace

Finish finish_for(const Tensor& output, double low, double high) {
  Finish finish{static_cast<float>(low), static_cast<float>(high)};
  finish.clamps_low = low != -HUGE_VAL;
  finish.clamps_high = high != HUGE_VAL;
  if (!output.quantized()) return finish;
  // Rounding is monotonic, so clamping to the rounded limits is rounding the clamped value.
  const double lowest = lowest_stored(output) - output.zero_point();
  const auto step = [&](double real) {
    return static_cast<int16_t>(std::clamp(std::rint(real / output.scale()), lowest, lowest + 255));
  };
  finish.lowest_step = step(low);
  finish.highest_step = step(high);
  finish.zero_point = static_cast<uint8_t>(output.zero_point());
  finish.lowest_byte = static_cast<int8_t>(finish.lowest_step - lowest + INT8_MIN);
  finish.highest_byte = static_cast<int8_t>(finish.highest_step - lowest + INT8_MIN);
  finish.is_unsigned = output.dtype() == ASSAY_QASYMM8;
  finish.clamps_low = finish.lowest_byte != INT8_MIN;
  finish.clamps_high = finish.highest_byte != INT8_MAX;
  return finish;
}

Layer::Layer(const Call& call, Operand operand, int64_t depth)
    : operand(operand),
      input(call.input(0), operand),
      weights(call.input(1), operand),
      result(operand, call.output()),
      finish(finish_for(call.output())) {
  if (call.op() != "matmul") {
    require(call.input(1).raw().constant != 0, "the weights must be constant");
    finish = finish_for(call.output(), call.reals("clamp")[0], call.reals("clamp")[1]);
  }
  if (call.output().size() == 0) return;
  bias = Buffer(1, (call.output().dim(-1) + widest_panel) * sum_bytes(operand));
  if (call.input_count() > 2) load_bias(*this, call.input(2));
  if (is_quantized(operand)) load_quantization(*this, call, depth);
  require(!may_overflow || operand == Operand::s16,
          "a sum could pass 32 bits, which only the baseline kernel allows for");
}

}  // namespace assay::neon
