// A run is 16 consecutive elements of any dtype but a block format: how it is loaded, stored and
// turned into floats. In every block format, such a run has one scale: see blocks.cl.
//
// The dtype is an argument, on which all work-items branch alike. Where it is a constant the
// branches fold away. Split defines LANES as 16.
#include "common/reals.cl"

// The storage types that prelude.cl lacks, numbered as in plugin.h.
enum {
  Q4_0 = 16,
  Q4_1,
  Q5_0,
  Q5_1,
  Q8_0,
  Q2_K,
  Q3_K,
  Q4_K,
  Q5_K,
  Q6_K,
  IQ4_NL,
  MXFP4,
  NVFP4,
  F8E4M3,
  F8E5M2,
  U4,
  S4,
  U2,
  S2
};
// The storage type of an input that the case leaves out.
#define ABSENT (-1)

// A run is cut and joined through this, as Oclgrind loses track of swizzles that change the length.
typedef union {
  Words words;
  uint4 word[4];
  float4 real[4];
} Quarters;

INLINE bool is_block(int storage) { return storage >= Q4_0 && storage <= NVFP4; }
INLINE bool is_f8(int storage) { return storage == F8E4M3 || storage == F8E5M2; }

INLINE int bits_in(int storage) {
  if (storage >= U2) return 2;
  if (storage >= U4) return 4;
  return is_f8(storage) ? 8 : 8 * bytes_of(storage);
}

// Of an integer of up to 32 bits; 0 if it is unsigned.
INLINE uint sign_bit_of(int storage) {
  const bool is_signed =
      storage == S2 || storage == S4 || storage == S8 || storage == S16 || storage == S32;
  return is_signed ? 1u << (bits_in(storage) - 1) : 0;
}

// For N of nothing and 16:
//   f8_as_f16N  the bits of an f16 that is an f8's value divided by f8_factor
//   to_f8N      rounds to nearest even; F8E4M3 saturates, and F8E5M2 overflows to infinity
#define DEFINE_F8(N)                                                                     \
  INLINE uint##N f8_as_f16##N(uint##N bits, int storage) {                               \
    if (storage == F8E5M2) return bits << 8;                                             \
    const uint##N magnitude = bits & 0x7fu;                                              \
    const uint##N is_nan = (magnitude + 1u) >> 7;                                        \
    return (bits & 0x80u) << 8 | magnitude << 7 | is_nan << 14;                          \
  }                                                                                      \
  INLINE uint##N to_f8##N(float##N real, int storage) {                                  \
    const uint dropped = storage == F8E4M3 ? 20 : 21;                                    \
    const float least_normal = storage == F8E4M3 ? 0x1p-6f : 0x1p-14f;                   \
    /* The last bit of this number is worth the least subnormal, so adding it rounds. */ \
    const float rounder = storage == F8E4M3 ? 0x1p14f : 0x1p7f;                          \
    const uint##N highest = storage == F8E4M3 ? 0x7eu : 0x7cu;                           \
    const uint##N bits = as_uint##N(real) & 0x7fffffffu;                                 \
    const float##N size = as_float##N(bits);                                             \
    const uint##N rebiased = bits - as_uint(least_normal / 2);                           \
    const uint##N almost_half = ((1u << dropped) / 2 - 1) + (bits >> dropped & 1u);      \
    const uint##N normal = min((rebiased + almost_half) >> dropped, highest);            \
    const uint##N subnormal = as_uint##N(size + rounder) - as_uint(rounder);             \
    const uint##N number = size < least_normal ? subnormal : normal;                     \
    return (real == real ? number : (uint##N)0x7fu) | (as_uint##N(real) >> 24 & 0x80u);  \
  }

DEFINE_F8()
DEFINE_F8(16)

INLINE float f8_factor(int storage) { return storage == F8E4M3 ? 256.0f : 1.0f; }

INLINE uint load_element_bits(Source data, long index, int width) {
  if (width >= 8) return load_word(data, index, width / 8);
  const ulong bit = index * width;
  return data[bit / 8] >> bit % 8 & ((1u << width) - 1);
}

INLINE float load_f16(Source from) {
#if GPU
  return vload_half(0, (global const half*)from);
#else
  // PoCL uses the CPU's instruction only for vectors.
  return from_f164((ushort4)(*(global const ushort*)from)).x;
#endif
}

// One element of a float or of a narrow integer.
INLINE float load_value(Source data, long index, int storage) {
  if (storage == F16) return load_f16(data + 2 * index);
  const uint bits = load_element_bits(data, index, bits_in(storage));
  if (storage == F32) return as_float(bits);
  if (storage == BF16) return as_float(bits << 16);
  if (is_f8(storage)) return from_f16((ushort)f8_as_f16(bits, storage)) * f8_factor(storage);
  const int sign_bit = sign_bit_of(storage);
  return ((int)bits ^ sign_bit) - sign_bit;
}

// To any float.
INLINE void store_value(float real, Target data, long index, int storage) {
  if (is_f8(storage)) {
    data[index] = to_f8(real, storage);
  } else {
    store_float(real, data, index, storage, false);
  }
}

// Gives each of 16 bytes a lane.
INLINE Words spread_bytes(uint4 bytes) {
#if GPU
  return unpack(bytes, 1);
#else
  return CONVERT(uint, as_uchar16(bytes));
#endif
}

// Where each of a run's packed elements lies in its word.
INLINE Words shifts_for(int width) { return AS(uint, lane_numbers()) * (uint)width & 31u; }

// A GPU moves a run in pieces of up to 16 bytes, which must be aligned.
INLINE bool run_moves_whole(Source address, int width) {
  return !GPU || is_aligned(address, min(2 * width, 16));
}

INLINE Words load_whole_run(Source from, int width) {
  if (width == 2) return (Words)READ(uint, , from, 0, true) >> shifts_for(2) & 3u;
  if (width == 4) {
    const uint2 words = READ(uint, 2, from, 0, true);
    return (lane_numbers() < 8 ? (Words)words.x : (Words)words.y) >> shifts_for(4) & 15u;
  }
  if (width == 8) return spread_bytes(READ(uint, 4, from, 0, true));
#if GPU
  global const uint4* pieces = (global const uint4*)from;
  Quarters quarters;
  if (width == 32) {
    UNROLL for (int i = 0; i < 4; ++i) quarters.word[i] = pieces[i];
    return quarters.words;
  }
  UNROLL for (int i = 0; i < 2; ++i) {
    const uint4 pairs = pieces[i];
    quarters.word[2 * i] = (uint4)(pairs.x, pairs.x >> 16, pairs.y, pairs.y >> 16);
    quarters.word[2 * i + 1] = (uint4)(pairs.z, pairs.z >> 16, pairs.w, pairs.w >> 16);
  }
  return quarters.words & 0xffffu;
#else
  return load_whole(from, width / 8);
#endif
}

// The bits of `count` elements that lie `stride` apart, up to 16 of them. Other lanes are 0.
INLINE Words load_run_bits(Source data, long index, long stride, int count, int width) {
  const ulong bit = index * width;
  const Source from = data + bit / 8;
  if (count >= LANES && stride == 1 && bit % 8 == 0 && run_moves_whole(from, width)) {
    return load_whole_run(from, width);
  }
  Lanes lanes = {(Words)0};
#pragma unroll 1
  for (int lane = 0; lane < min(count, LANES); ++lane) {
    lanes.word[lane] = load_element_bits(data, index + lane * stride, width);
  }
  return lanes.words;
}

// A run of packed elements starts a byte, so it shares none with another. A last byte is padded
// with zeros.
INLINE void store_packed_run(Words bits, Target to, int count, int width) {
  const Words kept = lane_numbers() < count ? bits & ((1u << width) - 1) : (Words)0;
  const Quarters placed = {kept << shifts_for(width)};
  const uint4 low = placed.word[0] | placed.word[1];
  const uint4 high = placed.word[2] | placed.word[3];
  const uint2 halves = (uint2)(low.x | low.y | low.z | low.w, high.x | high.y | high.z | high.w);
  const uint2 words = width == 4 ? halves : (uint2)(halves.x | halves.y);
  if (count < LANES || !run_moves_whole(to, width)) {
    const int bytes = (min(count, LANES) * width + 7) / 8;
    for (int byte = 0; byte < bytes; ++byte) to[byte] = as_ulong(words) >> 8 * byte;
  } else if (width == 4) {
    WRITE(uint, 2, words, to, 0, true);
  } else {
    WRITE(uint, , words.x, to, 0, true);
  }
}

INLINE void store_whole_run(Words bits, Target to, int width) {
#if GPU
  global uint4* pieces = (global uint4*)to;
  if (width == 8) {
    pieces[0] = pack(bits, 1);
  } else if (width == 16) {
    const Quarters halves = {bits & 0xffffu};
    UNROLL for (int i = 0; i < 2; ++i) {
      const uint4 a = halves.word[2 * i];
      const uint4 b = halves.word[2 * i + 1];
      pieces[i] = (uint4)(a.x | a.y << 16, a.z | a.w << 16, b.x | b.y << 16, b.z | b.w << 16);
    }
  } else {
    const Quarters quarters = {bits};
    UNROLL for (int i = 0; i < 4; ++i) pieces[i] = quarters.word[i];
  }
#else
  store_whole(bits, to, width / 8);
#endif
}

// Stores the low bits of the first `count` lanes.
INLINE void store_run_bits(Words bits, Target data, long index, int count, int width) {
  const Target to = data + (ulong)index * width / 8;
  if (width < 8) {
    store_packed_run(bits, to, count, width);
  } else if (count >= LANES && run_moves_whole(to, width)) {
    store_whole_run(bits, to, width);
  } else {
    const Lanes lanes = {bits};
#pragma unroll 1
    for (int lane = 0; lane < min(count, LANES); ++lane) {
      store_word(lanes.word[lane], to, lane, width / 8);
    }
  }
}

// code - zero. Placed in the low bits of 2^23, a code needs no conversion, which is slow on a GPU.
INLINE Floats less_zero(Words codes, float zero) {
  return AS(float, codes | as_uint(0x1p23f)) - (0x1p23f + zero);
}

// Of a float, or of an integer of up to 16 bits.
INLINE Floats values_of(Words bits, int storage) {
  if (storage == F32) return AS(float, bits);
  if (storage == BF16) return AS(float, bits << 16);
  if (storage == F16) return widen_f16(bits);
  if (is_f8(storage)) return widen_f16(f8_as_f1616(bits, storage)) * f8_factor(storage);
  return less_zero(bits ^ sign_bit_of(storage), sign_bit_of(storage));
}

// As any float.
INLINE Words float_bits(Floats reals, int storage) {
  if (storage == F32) return AS(uint, reals);
  if (is_f8(storage)) return to_f816(reals, storage);
  return CONVERT(uint, storage == F16 ? to_f1616(reals) : to_bf1616(reals));
}

INLINE Floats load_run(Source data, long index, long stride, int count, int storage) {
  return values_of(load_run_bits(data, index, stride, count, bits_in(storage)), storage);
}

INLINE void store_run(Floats reals, Target data, long index, int count, int storage) {
  store_run_bits(float_bits(reals, storage), data, index, count, bits_in(storage));
}
