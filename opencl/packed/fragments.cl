// Decodes a step of a unit to the first operand of a tensor core, in 16-bit floats.
//
// SCALING says where the scales go:
//   OF_GROUPS   The operand holds the levels, and each group's sum is scaled in f32.
//   OF_CHUNKS   It holds them times their group's factor, which is exact, and each chunk's sum is
//               scaled.
//   OF_WEIGHTS  It holds the weights themselves, rounded.
#include "nvidia/ptx.cl"
#include "packed/notes.cl"

#define OF_GROUPS 0
#define OF_CHUNKS 1
#define OF_WEIGHTS 2

// The steps whose products share a scale.
#define SUM_STEPS (SCALING == OF_GROUPS ? GROUP_STEPS : CHUNK_STEPS)

#define BOTH(bits) ((bits) * 0x10001u)
#define SIGNS BOTH(0x8000)

// The last bit of INTEGERS is worth 1, so a code that is put there is added to it.
#if A_STORAGE == F16
#define PAIRS "f16x2"
#define ONES BOTH(0x3c00)
#define INTEGERS BOTH(0x6400)
#define FP4_FACTORS BOTH(0x7800)
#else
#define PAIRS "bf16x2"
#define ONES BOTH(0x3f80)
#define INTEGERS BOTH(0x4300)
#define FP4_FACTORS BOTH(0x7f00)
#endif

INLINE uint fma_pairs(uint a, uint b, uint c) {
  __asm__("fma.rn." PAIRS " %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

INLINE uint add_pairs(uint a, uint b) { return fma_pairs(a, ONES, b); }
INLINE uint multiply_pairs(uint a, uint b) { return fma_pairs(a, b, SIGNS); }
INLINE uint pair_of(float value) { return pack_pair(value, value, A_STORAGE); }

// (word & mask) ^ others. The compiler would take two instructions for two constants.
INLINE uint masked_into(uint word, uint mask, uint others) {
  __asm__("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(word) : "r"(mask), "r"(others));
  return word;
}

INLINE uint moved_left(uint word, int bits) { return bits >= 0 ? word << bits : word >> -bits; }

// Twice the values, as blocks.cl has them.
INLINE uint fp4_levels(uint word, int pair) {
  const int2 shifts = fp4_shifts(pair, A_STORAGE);
  const uint sizes = BOTH(7u << fp4_size_bit(A_STORAGE));
  uint tiny = moved_left(word, shifts.x) & (SIGNS | sizes);
  if (shifts.x != shifts.y) {
    tiny = masked_into(moved_left(word, shifts.x), SIGNS, moved_left(word, shifts.y) & sizes);
  }
  return multiply_pairs(tiny, FP4_FACTORS);
}

// Looks up the four codes of half a word.
INLINE uint iq4_nl_bytes(uint word, int upper) {
  const uint4 table = IQ4_NL_LEVELS;
  const uint places = (word & 0x77777777u) >> 16 * upper;
  const uint choices = masked_into(word >> 1, 0x44444444u, 0x32103210u) >> 16 * upper;
  return picked_bytes(picked_bytes(table.x, table.y, places),
                      picked_bytes(table.z, table.w, places), choices);
}

// Of bytes 0 and 2, or 1 and 3.
INLINE uint byte_levels(uint bytes, int odd, int width, uint zero) {
  if (A_STORAGE == F16 || width < 8) {
    const uint biased = picked_bytes(INTEGERS, bytes, odd ? 0x1715 : 0x1614);
    return add_pairs(biased, (SIGNS | INTEGERS) + BOTH(zero));
  }
  // A bf16 has room for seven bits. The eighth chooses whether 128 or 256 is taken off.
  const uint codes = bytes >> 8 * odd;
  const uint centred = add_pairs(masked_into(codes, BOTH(0x7f), INTEGERS),
                                 masked_into(codes, BOTH(0x80), BOTH(0xc380)));
  return SHIFT_NOTE == ZERO_POINT_NOTE ? add_pairs(centred, pair_of(128 - (int)zero)) : centred;
}

// Of codes of 2 or 4 bits.
INLINE uint narrow_levels(uint word, int bit, uint zero) {
  // An f16 takes a code anywhere in its low byte, under an exponent that makes up for the place.
  const int place = A_STORAGE == F16 ? bit % 8 : 0;
  const uint base = INTEGERS - BOTH(place << 10);
  const uint biased =
      masked_into(word >> (bit - place), BOTH((1u << CODE_BITS) - 1) << place, base);
  return add_pairs(biased, (SIGNS | base) + BOTH(zero << place));
}

// The codes of an even pair and the next, put together from both planes.
INLINE uint joined_bytes(const Unit* unit, int step, int pair) {
  const int low = LOW_WIDTH(CODE_BITS);
  const int high = CODE_BITS - low;
  const int low_bit = bit_of_pair(step, pair, low);
  const int high_bit = bit_of_pair(step, pair, high);
  const uint lows = unit->codes[low_bit / 32] >> low_bit % 32 & 0x01010101u * ((1u << low) - 1);
  const uint highs = moved_left(unit->codes[2 * low + high_bit / 32], low - high_bit % 32);
  return masked_into(highs, 0x01010101u * ((1u << high) - 1) << low, lows);
}

INLINE uint levels_of(const Unit* unit, int step, int pair) {
  const uint zero = group_zero(unit, pair % 2, step / GROUP_STEPS);
  const int bit = bit_of_pair(step, pair, CODE_BITS);
#if CODING == SAME_FLOAT_CODES
  return unit->codes[bit / 32];
#elif CODING == FP4_CODES
  return fp4_levels(unit->codes[step], pair);
#elif CODING == IQ4_NL_CODES
  return byte_levels(iq4_nl_bytes(unit->codes[step], pair / 2), pair % 2, 8, zero);
#elif CODE_BITS == 8
  return byte_levels(unit->codes[bit / 32], pair % 2, 8, zero);
#elif CODE_BITS == LOW_WIDTH(CODE_BITS)
  return narrow_levels(unit->codes[bit / 32], bit % 32, zero);
#else
  return byte_levels(joined_bytes(unit, step, pair / 2 * 2), pair % 2, CODE_BITS, zero);
#endif
}

// A weight is rounded to 16 bits just once, so a scale or an offset of more bits needs f32.
INLINE uint rounded_weights(uint levels, float scale, float offset) {
  const bool fits = SCALE_NOTE == A_STORAGE && (!HAS_OFFSETS || SHIFT_NOTE == A_STORAGE);
  if (fits) return fma_pairs(levels, pair_of(scale), HAS_OFFSETS ? pair_of(offset) : SIGNS);
  return pack_pair(fma(noted_value(levels & 0xffff, A_STORAGE), scale, offset),
                   fma(noted_value(levels >> 16, A_STORAGE), scale, offset), A_STORAGE);
}

INLINE uint decoded_pair(const Unit* unit, int step, int pair) {
  const int row = pair % 2;
  const int group = step / GROUP_STEPS;
  const uint levels = levels_of(unit, step, pair);
  if (SCALING == OF_GROUPS) return levels;
  if (SCALING == OF_CHUNKS) return multiply_pairs(levels, pair_of(group_factor(unit, row, group)));
  const float offset = HAS_OFFSETS ? group_offset(unit, row, group) : -0.0f;
  return rounded_weights(levels, group_scale(unit, row, group), offset);
}

INLINE uint4 decoded_step(const Unit* unit, int step) {
  return (uint4)(decoded_pair(unit, step, 0), decoded_pair(unit, step, 1),
                 decoded_pair(unit, step, 2), decoded_pair(unit, step, 3));
}

// For a lane's two rows, what multiplies the sum that holds this step.
INLINE float2 scales_of_sum(const Unit* unit, int step) {
  if (SCALING == OF_WEIGHTS) return 1.0f;
  if (SCALING == OF_CHUNKS) return (float2)(chunk_scale(unit, 0), chunk_scale(unit, 1));
  const int group = step / GROUP_STEPS;
  return (float2)(group_scale(unit, 0, group), group_scale(unit, 1, group));
}
