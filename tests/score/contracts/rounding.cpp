#include "tests/score/contracts/rounding.h"

#include <bit>

#include "tests/score/score.h"

namespace score::contracts {

float whole(float value) { return value; }
float to_f16(float value) { return round_to_f16(value); }
float to_bf16(float value) { return keep_bits(value, 8); }
float to_tf32(float value) { return keep_bits(value, 11); }

float to_tf32_ties_away(float value) {
  if (!std::isfinite(value)) return value;
  constexpr uint32_t half_a_step = 1U << 12;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + half_a_step) >> 13 << 13);
}

float to_tf32_truncated(float value) { return keep_bits(value, 11, /*nearest=*/false); }
float to_bf16_truncated(float value) { return keep_bits(value, 8, /*nearest=*/false); }

float to_bf16_flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : to_bf16(value);
}

float to_9_bits(float value) {
  const float coarse = to_f16(keep_bits(value, 9));
  return std::isinf(coarse) ? to_f16(value) : coarse;
}

}  // namespace score::contracts
