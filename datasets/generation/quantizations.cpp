#include "datasets/generation/quantizations.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "framework/support/text.h"

namespace assay {
namespace {

template <typename Value>
Value pick(Draw& draw, const std::string& name, const std::vector<Value>& values) {
  return values[draw.between(name, 0, std::ssize(values) - 1)];
}

// Few digits keep a case line short.
float short_scale(double scale) {
  return static_cast<float>(parse_real(fmt::format("{:.3g}", scale)));
}

// Where a zero point lies in its dtype's range, in 255ths.
int32_t draw_zero_point(Draw& draw, const std::string& name, DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  if (info.symmetric) return 0;
  constexpr int64_t anywhere = -1;
  int64_t place = draw.one_of(
      name + " zero point",
      {128, 128, 128, 128, 0, 0, 0, 255, 127, 1, anywhere, anywhere, anywhere, anywhere, anywhere});
  if (place == anywhere) place = 2 + 7 * draw.between(name + " zero point's place", 0, 36);
  if (place == 255) return static_cast<int32_t>(info.range.max);
  return static_cast<int32_t>(info.range.min + place * (info.range.max - info.range.min + 1) / 256);
}

// The lists repeat with an odd period, so that each lane of a vector meets each value.
std::string channel_scales(Draw& draw, const std::string& name, float scale) {
  const std::vector<double> factors =
      pick<std::vector<double>>(draw, name + " scales",
                                {{1, 0.43, 1.7, 0.81, 2.6, 0.27, 1.2},
                                 {1, 0.43, 1.7, 0.81, 2.6},
                                 {1, 0.011, 0.3, 7, 0.0009, 0.06, 2},
                                 {0.003, 1, 40, 0.2, 1.3e-5},
                                 {1, 0.6, 3e-8, 1.4, 2e-4, 0.9, 1e-10}});
  std::vector<float> scales;
  for (const double factor : factors) scales.push_back(short_scale(factor * scale));
  return fmt::format("{}/...", fmt::join(scales, "/"));
}

enum Scales : uint8_t { apart, alike, powers_of_two, under_a_power_of_two };

int64_t draw_kind_of_scales(Draw& draw) {
  return draw.one_of(
      "scales", {apart, apart, apart, apart, apart, apart, apart, apart, apart, alike, alike, alike,
                 powers_of_two, powers_of_two, powers_of_two, under_a_power_of_two});
}

// The scale of the integers that a kernel has before it requantizes them.
double accumulator_scale(const Case& drawn) {
  const std::vector<TensorType>& inputs = drawn.signature.inputs;
  const double first = inputs[0].quantization.scales.front();
  const bool is_product = case_cost(drawn).suits_matrix_units || has_constants(*drawn.op);
  if (!is_product || inputs.size() < 2 || !is_quantized(inputs[1].dtype)) return first;
  return first * inputs[1].quantization.scales.front();
}

// A kernel splits this into a fraction and a shift, and either may meet a limit.
double draw_multiplier(Draw& draw) {
  return pick<double>(
      draw, "multiplier",
      {0.5,    1,      1,      0.25,   2,       1.5,     3,       0.75, 0.99,    16,   100,
       0x1p-3, 0x1p-4, 0x1p-6, 0x1p-8, 0x1p-10, 0x1p-12, 0x1p-16, 3e-6, 0x1p-24, 3e-10});
}

}  // namespace

float QuantizationDraw::draw_scale(const std::string& name, DType dtype) {
  const int64_t kind = draw_kind_of_scales(draw_);
  if (kind == alike && !scales_.empty()) return scales_.front();
  double scale = pick<double>(draw_, name + " scale",
                              {0.0235, 0.05, 0.018, 0.00392, 0.0078125, 0.011, 0.037, 0.0625, 0.1,
                               0.13, 0.0021, 0.29, 0.5, 0.0007, 1});
  if (kind == apart && !scales_.empty() && draw_.one_in(name + " follows the first scale", 4)) {
    scale = scales_.front() * pick<double>(draw_, name + " ratio", {1, 1, 1, 2, 0.5, 100, 0.004});
    return short_scale(scale);
  }
  if (element_size(dtype) > 1) scale /= 256;
  const double power = std::ldexp(1, std::ilogb(scale));
  if (kind == powers_of_two) return static_cast<float>(power);
  // The product of two such is so near a power of two that a 31-bit fraction rounds up to 1.
  const double hair = scales_.empty() ? 0x1p-23 : -0x1p-23;
  return kind == under_a_power_of_two ? static_cast<float>(power * (1 + hair)) : short_scale(scale);
}

std::string QuantizationDraw::own(const std::string& name, DType dtype, bool may_be_per_channel) {
  const float scale = scales_.emplace_back(draw_scale(name, dtype));
  const DTypeInfo& info = info_of(dtype);
  int64_t zero_point = draw_zero_point(draw_, name, dtype);
  if (first_zero_point_ && !info.symmetric) {
    const int64_t chances = draw_kind_of_scales(draw_) == alike ? 4 : 1;
    const bool has_the_first = draw_.between(name + " has the first zero point", 0, 5) < chances;
    if (has_the_first) zero_point = std::clamp(*first_zero_point_, info.range.min, info.range.max);
  }
  if (!first_zero_point_) first_zero_point_ = zero_point;

  if (!may_be_per_channel || !draw_.one_in(name + " is per channel", info.symmetric ? 2 : 4)) {
    return fmt::format("{},{}", scale, zero_point);
  }
  std::vector<int64_t> zero_points{zero_point};
  if (!info.symmetric && draw_.one_in(name + " has zero points per channel", 2)) {
    zero_points.insert(zero_points.end(), {info.range.min + 3, info.range.max - 100});
  }
  return fmt::format("{},{}/...", channel_scales(draw_, name, scale), fmt::join(zero_points, "/"));
}

std::optional<Quantization> draw_output_quantization(Draw& draw, const Case& drawn, bool may_fit) {
  enum Kind : uint8_t { natural, input, input_scale, input_zero_point, near_fit, multiplied, unit };
  const int64_t kind =
      draw.one_of("out", {natural, natural, natural, natural, natural, natural, natural, natural,
                          input, input, input_scale, input_zero_point, near_fit, near_fit, near_fit,
                          multiplied, multiplied, multiplied, unit});
  const TensorType& output = drawn.signature.outputs[0];
  const auto first = std::ranges::find(drawn.signature.inputs, output.dtype, &TensorType::dtype);
  const bool needs_fit = kind == near_fit || kind == input_zero_point;
  if (kind == natural || (needs_fit && !may_fit) || first == drawn.signature.inputs.end())
    return {};

  Quantization quantization{{first->quantization.scales[0]}, {first->quantization.zero_points[0]}};
  float& scale = quantization.scales[0];
  int32_t& zero_point = quantization.zero_points[0];
  if (needs_fit) {
    const double fitted = fitted_copy(drawn).signature.outputs[0].quantization.scales[0];
    scale = short_scale(fitted * pick<double>(draw, "out over the fitted", {1, 1, 0.5, 0.2, 2, 4}));
  }
  if (kind == multiplied && first == drawn.signature.inputs.begin()) {
    scale = static_cast<float>(accumulator_scale(drawn) / draw_multiplier(draw));
  }
  if (kind != input && kind != input_zero_point)
    zero_point = draw_zero_point(draw, "out", output.dtype);
  // Libraries demand these of softmax, sigmoid and tanh.
  if (kind == unit) {
    const IntegerRange range = integer_range(output.dtype);
    const bool is_signed = info_of(output.dtype).symmetric || draw.one_in("out is signed", 3);
    const int64_t steps = (range.max - range.min + 1) / (is_signed ? 2 : 1);
    scale = 1 / static_cast<float>(steps);
    zero_point = static_cast<int32_t>(range.max + 1 - steps);
  }
  return quantization;
}

}  // namespace assay
