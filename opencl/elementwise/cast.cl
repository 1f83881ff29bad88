#include "common/reals.cl"
#include "common/walk.cl"

#define CAST(at, from, to) store_reals(load_reals(DATA(x), AT(at, 1), from), DATA(y), AT(at, 0), to)

// On a CPU, the commonest pairs get loops over whole vectors without any choice in them.
#define CAST_KNOWN_PAIR(at, from_storage, to_storage)                                             \
  if (!GPU && from.storage == from_storage && to.storage == to_storage && is_dense(at, 2)) {      \
    FOR_EACH_WHOLE_VECTOR(at) CAST(at, stored_as(from, from_storage), stored_as(to, to_storage)); \
  }

// Float or quantized, to float or quantized.
KERNEL void cast_reals(WALK, INPUT(x), OUTPUT(y), Format from, Format to) {
  FOR_EACH_PIECE(at) {
    CAST_KNOWN_PAIR(at, F32, F16)
    CAST_KNOWN_PAIR(at, F16, F32)
    CAST_KNOWN_PAIR(at, F32, BF16)
    CAST_KNOWN_PAIR(at, BF16, F32)
    ON_EACH_VECTOR(at, 2, CAST(at, from, to));
  }
}

// Quantizes or dequantizes with a scale and a zero point for each channel, which is operand 2.
// The formats have the scale 1 and the zero point 0, and `factors` are inverted to quantize.
KERNEL void cast_channels(WALK, INPUT(x), OUTPUT(y), Format from, Format to, Source factors,
                          Source zero_points) {
  FOR_EACH_PIECE(at) FOR_EACH_VECTOR(at) {
    const Floats factor = AS(float, unpack(load_packed(factors, AT(at, 2), 4), 4));
    const Floats zero = AS(float, unpack(load_packed(zero_points, AT(at, 2), 4), 4));
    Floats reals = load_reals(DATA(x), AT(at, 1), from);
    if (is_float(from.storage)) {
      reals *= factor;
      reals = rint(reals == reals ? reals : (Floats)0.0f) + zero;
    } else {
      reals = (reals - zero) * factor;
    }
    store_reals(reals, DATA(y), AT(at, 0), to);
  }
}

INLINE Ints sign_extended(Words words, int storage) {
  const int sign_bit = -lowest_of(storage);
  return (AS(int, words) ^ sign_bit) - sign_bit;
}

// Truncates and saturates, to a type of up to 32 bits. NaN gives 0.
INLINE Words truncated(Floats reals, int storage) {
  const float low = storage == S32 ? -0x1p31f : lowest_of(storage);
  const float beyond = storage == U32   ? 0x1p32f
                       : storage == S32 ? 0x1p31f
                                        : highest_of(storage) + 1;
  const uint highest = storage == U32 ? UINT_MAX : storage == S32 ? INT_MAX : highest_of(storage);
  const Floats inside = reals < low ? (Floats)low : reals < beyond ? reals : (Floats)0.0f;
  const Words words = storage == U32 ? CONVERT(uint, inside) : AS(uint, CONVERT(int, inside));
  return reals >= beyond ? (Words)highest : words;
}

// What the two sides of a cast hold.
enum { REAL, INTEGER, TRUTH };

// Either side is an integer of up to 32 bits, or a bool.
KERNEL void cast_integers(WALK, INPUT(x), OUTPUT(y), Format from, Format to, int from_kind,
                          int to_kind) {
  FOR_EACH_PIECE(at) FOR_EACH_VECTOR(at) {
    const Packed packed = load_packed(DATA(x), AT(at, 1), width_of(from));
    Packed result;
    if (from_kind == REAL) {
      const Floats reals = decode(packed, from);
      const Words words =
          to_kind == TRUTH ? ones_where(reals != 0.0f) : truncated(reals, to.storage);
      result = pack(words, width_of(to));
    } else {
      const Ints values = sign_extended(unpack(packed, width_of(from)), from.storage);
      if (to_kind == REAL) {
        const bool is_unsigned = from.storage == U32;
        result =
            encode(is_unsigned ? CONVERT(float, AS(uint, values)) : CONVERT(float, values), to);
      } else {
        result = pack(to_kind == TRUTH ? ones_where(values != 0) : AS(uint, values), width_of(to));
      }
    }
    store_packed(result, DATA(y), AT(at, 0), width_of(to));
  }
}

// Either side is s64. Both are dense.
KERNEL void cast_longs(WALK, INPUT(x), OUTPUT(y), Format from, Format to, int from_kind,
                       int to_kind) {
  FOR_EACH_PIECE(at) FOR_EACH_VECTOR(at) {
    const int count = min(at.left, LANES);
    Longs values;
    if (from.storage == S64) {
      values = load_longs(DATA(x), at.index[1], count);
    } else if (from_kind == REAL) {
      const Floats reals = load_reals(DATA(x), AT(at, 1), from);
      const Floats inside = reals < -0x1p63f  ? (Floats)(-0x1p63f)
                            : reals < 0x1p63f ? reals
                                              : (Floats)0.0f;
      values = CONVERT(long, reals >= 0x1p63f) ? (Longs)LONG_MAX : CONVERT(long, inside);
    } else {
      const Words words = unpack(load_packed(DATA(x), AT(at, 1), width_of(from)), width_of(from));
      values = from.storage == U32 ? CONVERT(long, words)
                                   : CONVERT(long, sign_extended(words, from.storage));
    }
    if (to.storage == S64) {
      store_longs(values, DATA(y), at.index[0], count);
    } else if (to_kind == REAL) {
      store_reals(CONVERT(float, values), DATA(y), AT(at, 0), to);
    } else {
      const Longs kept =
          to_kind == TRUTH ? CONVERT(long, ones_where(CONVERT(int, values != 0))) : values;
      store_packed(pack(CONVERT(uint, AS(ulong, kept)), width_of(to)), DATA(y), AT(at, 0),
                   width_of(to));
    }
  }
}
