// Where things lie in a unit of packed weights. See layout.h.
//
// A step is 16 of the depth. For each, lane i of a warp has four pairs of weights: pair p is of the
// strip's row 2 * (i / 4) + p % 2, from place 2 * (i % 4) + 8 * (p / 2) on. That is the first
// operand of a tensor core, with the rows so ordered that a lane's outputs are neighbours.
#include "mixed/problem.cl"

#define WARP 32
#define STRIP_ROWS 16
#define CHUNK_DEPTH 128
#define STEP_DEPTH 16
#define CHUNK_STEPS (CHUNK_DEPTH / STEP_DEPTH)

#define INTEGER_CODES 0
#define FP4_CODES 1
#define IQ4_NL_CODES 2
#define SAME_FLOAT_CODES 3

// The notes that come after F32, F16 and BF16.
#define FACTOR_NOTE 3
#define EXPONENT_NOTE 4
#define E4M3_NOTE 5
#define ZERO_POINT_NOTE 6
#define NO_NOTE 7

// What is added to a factor of so many bits, as those of 8 have signs.
#define FACTOR_BIAS(bits) ((bits) == 8 ? 128 : 0)

// Codes of 3, 5 and 6 bits are cut into two planes, whose widths are powers of two.
#define LOW_WIDTH(bits) ((bits) == 3 ? 2 : (bits) == 5 || (bits) == 6 ? 4 : (bits))

// A lane has twice as many words of codes as a code has bits, those of the low plane first. Four
// lanes share the notes of two rows. Both lie in pieces of four words, or two at the end, beside
// the same piece of the other lanes.
INLINE int piece_words(int piece, int words) { return min(words - 4 * piece, 4); }

INLINE int offset_of_codes(int piece, int lane, int code_bits) {
  return piece * 16 * WARP + lane * 4 * piece_words(piece, 2 * code_bits);
}

INLINE int offset_of_notes(int piece, int lane, int code_bits, int note_words) {
  const int first = 8 * code_bits * WARP;
  return first + piece * 4 * WARP + lane / 4 * 4 * piece_words(piece, 2 * note_words);
}

// In a plane, a pair's first code starts at this bit of the lane's words, and its second 16 on.
INLINE int bit_of_pair(int step, int pair, int width) {
  if (width == 16) return 32 * (4 * step + pair);
  const int earlier_in_bytes = (2 * step + pair / 2) * width;
  return earlier_in_bytes / 8 * 32 + earlier_in_bytes % 8 + pair % 2 * 8;
}

// A 4-bit float is decoded by moving its sign to that of the operand, and its other bits to the end
// of the exponent. A word holds a step, so placed that two pairs need just one shift.
INLINE int fp4_size_bit(int operand) { return operand == F16 ? 9 : 6; }

// How far a pair's signs and sizes must move to the left.
INLINE int2 fp4_shifts(int pair, int operand) {
  if (pair == 0) return (int2)(0, 0);
  if (pair == 1) return operand == F16 ? (int2)(8, 8) : (int2)(3, 3);
  if (pair == 2) return operand == F16 ? (int2)(7, -3) : (int2)(1, -3);
  return operand == F16 ? (int2)(15, 5) : (int2)(2, 6);
}
