#include "tests/score/language/activations.h"

#include <algorithm>

namespace score::language {
namespace {

using enum QuantizerFault;

float rounded(float value, Ties ties) {
  if (ties == Ties::truncated) return std::trunc(value);
  return ties == Ties::away ? std::round(value) : std::rint(value);
}

void append_span(std::span<const float> values, const Quantizer& rule, QuantizedRow& row) {
  const bool skips_tail = rule.fault == skips_tail_in_range && values.size() > 8;
  auto [low, high] = std::ranges::minmax(skips_tail ? values.first(values.size() / 8 * 8) : values);
  if (rule.fault != range_without_zero) {
    low = std::min(low, 0.0F);
    high = std::max(high, 0.0F);
  }
  float reach = rule.fault == maximum_without_abs ? high : std::max(high, -low);
  float steps = rule.fault == scales_to_128 ? 128 : 127;
  if (rule.has_zero_point) {
    reach = high - low;
    steps = 255;
  }
  float scale = reach / steps;
  if (rule.storage == ScaleStorage::f16_before_codes) scale = round_to_f16(scale);
  const auto in_steps = [&](float value) {
    if (scale == 0 && rule.fault != divides_zero_by_zero) return 0.0F;
    return rule.by_reciprocal ? value * (steps / reach) : value / scale;
  };

  float zero_point = 0;
  if (rule.has_zero_point) {
    const Ties ties = rule.fault == truncates_zero_point ? Ties::truncated : rule.ties;
    zero_point = std::clamp(rounded(in_steps(-low), ties), 0.0F, 255.0F);
  }
  const float least = rule.has_zero_point ? -zero_point : -127;
  const float most = rule.has_zero_point ? 255 - zero_point : 127;
  for (const float value : values) {
    row.codes.push_back(std::clamp(rounded(in_steps(value), rule.ties), least, most));
  }
  row.scales.push_back(rule.storage == ScaleStorage::f32 ? scale : round_to_f16(scale));
  row.unrounded_scales.push_back(scale);
  row.zero_points.push_back(zero_point);
}

}  // namespace

QuantizedRow quantize(std::span<const float> row, const Quantizer& quantizer) {
  const int64_t length = std::ssize(row);
  QuantizedRow quantized{.span = quantizer.span == Quantizer::whole_row ? length : quantizer.span};
  for (int64_t first = 0; first < length; first += quantized.span) {
    append_span(row.subspan(first, std::min(quantized.span, length - first)), quantizer, quantized);
  }
  return quantized;
}

}  // namespace score::language
