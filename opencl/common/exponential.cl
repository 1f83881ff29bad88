#include "common/lanes.cl"

#if !GPU
// Added to a small number, it leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p23f
#define EXPONENT_BIAS 127

// e^x = 2^n (1 + excess).
typedef struct {
  Words biased;  // n + bias, in the low bits
  Floats excess;
} Power;

// For |x| up to 104.
INLINE Power power_of_e(Floats x, int bias) {
  // x = n ln 2 + r, where the first part of ln 2 is short enough for its product to be exact.
  const Floats shifted = x * M_LOG2E_F + (ROUNDER + bias);
  const Floats n = shifted - (ROUNDER + bias);
  const Floats r = (x - n * 0x1.62e4p-1f) - n * 0x1.7f7d1cp-20f;
  // A minimax fit, within 2^-23 of e^r for |r| <= ln 2 / 2. Its halves need not wait for each
  // other.
  const Floats square = r * r;
  const Floats low = r * 0.166671157f + 0.499992281f;
  const Floats high = r * 0.00831247773f + 0.0418905504f;
  const Power power = {AS(uint, shifted), (high * square + low) * square + r};
  return power;
}

// These pass a NaN on.
INLINE Floats at_least(Floats x, float low) { return x < low ? (Floats)low : x; }
INLINE Floats at_most(Floats x, float high) { return x > high ? (Floats)high : x; }
#endif

// e^x within 2^-22 of itself. A CPU runtime's own exp is a call, and several times slower than
// this.
INLINE Floats exponential(Floats x) {
#if GPU
  return exp(x);
#else
  // 2^n in two halves, as it may lie outside the normal range.
  const Power power = power_of_e(at_most(at_least(x, -104.0f), 89.0f), 2 * EXPONENT_BIAS);
  const Words first = power.biased >> 1 << 23;
  const Words second = (power.biased << 23) - first;
  return (power.excess * AS(float, first) + AS(float, first)) * AS(float, second);
#endif
}

// The same for an x that is not positive. A CPU gives 0 where the result is far below FLT_MIN.
INLINE Floats exponential_below_one(Floats x) {
#if GPU
  return exp(x);
#else
  const Power power = power_of_e(at_least(x, -88.0f), EXPONENT_BIAS);
  const Floats scale = AS(float, power.biased << 23);
  return power.excess * scale + scale;
#endif
}
