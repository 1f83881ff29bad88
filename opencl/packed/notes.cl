// A lane's share of a unit, and the scales and shifts in its notes. Layout::defines has the macros.
#include "nvidia/ptx.cl"
#include "packed/layout.cl"

#define CODE_WORDS (2 * CODE_BITS)
#define CODE_PIECES ((CODE_WORDS + 3) / 4)
#define NOTE_PIECES ((NOTE_WORDS + 1) / 2)
#define CODE_BYTES (4 * CODE_WORDS * WARP)
#define UNIT_BYTES (CODE_BYTES + STRIP_ROWS * 4 * NOTE_WORDS)
#define GROUP_STEPS (SPAN / STEP_DEPTH)
#define HAS_OFFSETS (SHIFT_NOTE != NO_NOTE && SHIFT_NOTE != ZERO_POINT_NOTE)

typedef struct {
  uint codes[CODE_WORDS];
  uint notes[2 * NOTE_WORDS + 1];  // C has no empty arrays
} Unit;

INLINE void read_words(uint* words, uint address, int count) {
  if (count == 4) {
    const uint4 four = load_shared(address);
    words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
  } else {
    const uint2 two = load_shared_pair(address);
    words[0] = two.x, words[1] = two.y;
  }
}

// Reads from shared memory what this step is the first to need, since registers are scarce.
INLINE void read_unit(Unit* unit, uint address, int lane, int step) {
  const int low_pieces = LOW_WIDTH(CODE_BITS) / 2;
  UNROLL for (int i = 0; i < CODE_PIECES; ++i) {
    if (step != (i < low_pieces ? i * CHUNK_STEPS / low_pieces : 0)) continue;
    const int offset = offset_of_codes(i, lane, CODE_BITS);
    read_words(unit->codes + 4 * i, address + offset, piece_words(i, CODE_WORDS));
  }
  UNROLL for (int i = 0; step == 0 && i < NOTE_PIECES; ++i) {
    const int offset = offset_of_notes(i, lane, CODE_BITS, NOTE_WORDS);
    read_words(unit->notes + 4 * i, address + offset, piece_words(i, 2 * NOTE_WORDS));
  }
}

// The word is chosen without an index, so that the notes stay in registers for any `bit`.
INLINE uint word_at(const Unit* unit, int row, uint bit) {
  uint word = unit->notes[row * NOTE_WORDS];
  UNROLL for (int i = 1; i < NOTE_WORDS; ++i) {
    word = bit / 32 == i ? unit->notes[row * NOTE_WORDS + i] : word;
  }
  return word;
}

INLINE uint field_at(const Unit* unit, int row, uint bit, uint width) {
  const uint word = word_at(unit, row, bit);
  return width == 32 ? word : word >> bit % 32 & ((1u << width % 32) - 1);
}

// Each of the low four nibbles of `places` picks one of eight bytes. A constant should be `low`:
// as `high` it takes the place of the immediate, and `places` an instruction of its own.
INLINE uint picked_bytes(uint low, uint high, uint places) {
  uint bytes;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(places));
  return bytes;
}

INLINE float widened(uint bits) {
  float value;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((ushort)bits));
  return value;
}

INLINE float noted_value(uint bits, int note) {
  if (note == F32) return as_float(bits);
  if (note == F16) return widened(bits);
  if (note == BF16) return as_float(bits << 16);
  if (note == EXPONENT_NOTE) return as_float(bits << 23);
  if (note == E4M3_NOTE) return widened(bits << 7) * 0x1p7f;
  return 1.0f;
}

// A factor times an f16, exactly. Converting the integer is slow, so it is put into the second byte
// of 2^15, which the multiplication takes off again.
INLINE float times_factor(float multiplier, const Unit* unit, int row, uint bit, uint width) {
  const float base = 0x1p15f;
  uint biased = field_at(unit, row, bit, width) << 8 | as_uint(base);
  if (width == 8)
    biased = picked_bytes(as_uint(base), word_at(unit, row, bit), 0x3040 | bit % 32 * 2);
  return fma(as_float(biased), multiplier, -(base + FACTOR_BIAS(width)) * multiplier);
}

// A group's scale is the product of these two.
INLINE float group_factor(const Unit* unit, int row, int group) {
  if (SCALE_NOTE == FACTOR_NOTE)
    return times_factor(1.0f, unit, row, group * SCALE_BITS, SCALE_BITS);
  return noted_value(field_at(unit, row, group * SCALE_BITS, SCALE_BITS), SCALE_NOTE);
}

INLINE float chunk_scale(const Unit* unit, int row) {
  if (SCALE_NOTE != FACTOR_NOTE) return 1.0f;
  return widened(field_at(unit, row, 32 * NOTE_WORDS - 32, 16));
}

INLINE float group_scale(const Unit* unit, int row, int group) {
  if (SCALE_NOTE != FACTOR_NOTE) return group_factor(unit, row, group);
  return times_factor(chunk_scale(unit, row), unit, row, group * SCALE_BITS, SCALE_BITS);
}

INLINE uint group_shift(const Unit* unit, int row, int group) {
  return field_at(unit, row, FIRST_SHIFT_BIT + group * SHIFT_BITS, SHIFT_BITS);
}

INLINE uint group_zero(const Unit* unit, int row, int group) {
  return SHIFT_NOTE == ZERO_POINT_NOTE ? group_shift(unit, row, group) : ZERO;
}

INLINE float group_offset(const Unit* unit, int row, int group) {
  if (SHIFT_NOTE != FACTOR_NOTE) return noted_value(group_shift(unit, row, group), SHIFT_NOTE);
  const float of_chunk = widened(field_at(unit, row, 32 * NOTE_WORDS - 16, 16));
  return times_factor(of_chunk, unit, row, FIRST_SHIFT_BIT + group * SHIFT_BITS, SHIFT_BITS);
}
