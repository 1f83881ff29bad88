// Activations quantized to 8 bits in each run, by the rules that libraries have.
#pragma once

#include "tests/score/score.h"

namespace score::language {

enum class Ties : uint8_t { to_even, away, truncated };
enum class ScaleStorage : uint8_t { f32, f16_after_codes, f16_before_codes };

enum class QuantizerFault : uint8_t {
  none,
  divides_zero_by_zero,
  maximum_without_abs,
  scales_to_128,
  range_without_zero,
  truncates_zero_point,
  skips_tail_in_range,
};

struct Quantizer {
  static constexpr int64_t whole_row = 0;

  int64_t span = 32;
  bool has_zero_point = false;
  bool by_reciprocal = false;
  Ties ties = Ties::to_even;
  ScaleStorage storage = ScaleStorage::f32;
  QuantizerFault fault = QuantizerFault::none;
};

struct QuantizedRow {
  int64_t span = 0;
  // Less their zero point. They are whole numbers, unless a fault has made them NaN.
  Floats codes = {};
  // For each span.
  Floats scales = {};
  Floats unrounded_scales = {};
  Floats zero_points = {};
};

QuantizedRow quantize(std::span<const float> row, const Quantizer& quantizer);

}  // namespace score::language
