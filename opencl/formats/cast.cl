// The casts that have an f8 or a packed integer on either side. An item is a run.
#include "formats/runs.cl"

// What a side holds.
enum { REAL, INTEGER, TRUTH };

typedef struct {
  Floats reals;
  Words low_bits;  // of an integer, with its sign extended
} Numbers;

INLINE bool is_any_float(int storage) { return is_float(storage) || is_f8(storage); }

INLINE Numbers load_numbers(Source x, long index, int count, Format from) {
  Numbers numbers;
  if (from.storage == S64) {
    const Longs longs = load_longs(x, index, count);
    numbers.reals = CONVERT(float, longs);
    numbers.low_bits = CONVERT(uint, AS(ulong, longs));
    return numbers;
  }
  const Words bits = load_run_bits(x, index, 1, count, bits_in(from.storage));
  numbers.low_bits = (bits ^ sign_bit_of(from.storage)) - sign_bit_of(from.storage);
  if (from.storage == S32) {
    numbers.reals = CONVERT(float, AS(int, bits));
  } else if (from.storage == U32) {
    numbers.reals = CONVERT(float, bits);
  } else {
    numbers.reals = (values_of(bits, from.storage) - (float)from.zero_point) * from.scale;
  }
  return numbers;
}

// Truncates and saturates, and NaN gives 0. One side is narrow, so only an infinity gives a result
// beyond 2^16. For S64 the result is that of S32.
INLINE Words truncated(Floats reals, int storage) {
  const int width = min(bits_in(storage), 32);
  const uint sign_bit = sign_bit_of(storage == S64 ? S32 : storage);
  const uint highest = (UINT_MAX >> (32 - width)) - sign_bit;
  const float low = -(float)sign_bit;
  const Floats inside = reals < low ? (Floats)low : reals < (float)highest ? reals : (Floats)0.0f;
  return reals >= (float)highest ? (Words)highest : AS(uint, CONVERT(int, inside));
}

INLINE Longs widened(Words words) {
  const Longs longs = CONVERT(long, AS(int, words));
  return longs == INT_MAX ? (Longs)LONG_MAX : longs == INT_MIN ? (Longs)LONG_MIN : longs;
}

KERNEL void cast_runs(INPUT(x), OUTPUT(y), long size, Format from, Format to, int from_kind,
                      int to_kind) {
  FOR_EACH_ITEM(run, (size + LANES - 1) / LANES) {
    const long index = run * LANES;
    const int count = min(size - index, (long)LANES);
    const Numbers numbers = load_numbers(DATA(x), index, count, from);
    Words bits;
    if (to_kind == TRUTH) {
      bits = ones_where(numbers.reals != 0.0f);
    } else if (to_kind == INTEGER) {
      bits = from_kind == REAL ? truncated(numbers.reals, to.storage) : numbers.low_bits;
    } else if (is_any_float(to.storage)) {
      bits = float_bits(numbers.reals, to.storage);
    } else {
      bits = AS(uint, quantize16(numbers.reals, to));
    }
    if (to.storage == S64) {
      store_longs(widened(bits), DATA(y), index, count);
    } else {
      store_run_bits(bits, DATA(y), index, count, bits_in(to.storage));
    }
  }
}
