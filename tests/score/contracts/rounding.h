// The ways in which a float is made narrower.
#pragma once

namespace score::contracts {

using Rounding = float (*)(float);

float whole(float value);

// To nearest, with ties to even.
float to_f16(float value);
float to_bf16(float value);
float to_tf32(float value);

float to_tf32_ties_away(float value);
float to_tf32_truncated(float value);
float to_bf16_truncated(float value);
// As Arm's BFMMLA and x86's DPBF16PS do.
float to_bf16_flushed(float value);
// Two bits fewer than f16 has, and its range.
float to_9_bits(float value);

}  // namespace score::contracts
