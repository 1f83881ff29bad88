// Decodes GGUF's block formats, a run of 16 elements at a time. Codes are put together four to a
// word, and get a lane each only at the end.
#include "formats/runs.cl"

// An element is (code - zero) * scale * scale_factor + offset * offset_factor. The factors are 1
// unless a block has groups, which then share its scale and offset.
typedef struct {
  uint4 codes;  // a byte each
  float zero;
  float scale;
  float offset;
  int scale_factor;
  int offset_factor;
} CodedRun;

// The run numbered `part` within a block of `bytes`.
typedef struct {
  Source block;
  int bytes;
  uint part;
} BlockPart;

INLINE BlockPart part_of(Source data, ulong run, uint block_elements, int block_bytes) {
  const uint runs = block_elements / LANES;
  const BlockPart at = {data + run / runs * block_bytes, block_bytes, run % runs};
  return at;
}

// Adding -0 changes nothing, not even the sign of a zero.
INLINE CodedRun centred(uint4 codes, float zero, float scale) {
  const CodedRun run = {codes, zero, scale, -0.0f, 1, 1};
  return run;
}

INLINE CodedRun shifted(uint4 codes, float scale, float offset) {
  const CodedRun run = {codes, 0.0f, scale, offset, 1, 1};
  return run;
}

INLINE CodedRun with_factors(CodedRun run, int of_scale, int of_offset) {
  run.scale_factor = of_scale;
  run.offset_factor = of_offset;
  return run;
}

INLINE float f16_at(BlockPart at, int byte) { return load_f16(at.block + byte); }

// Sixteen bytes, in the widest loads that all blocks of this size allow, so that a warp never
// takes two paths.
INLINE uint4 bytes_at(BlockPart at, int byte) {
  const Source from = at.block + byte;
#if GPU
  if (at.bytes % 16 == 0 && is_aligned(from, 16)) return *(global const uint4*)from;
  if (at.bytes % 4 == 0) return vload4(0, (global const uint*)from);
  if (at.bytes % 2 == 0) return as_uint4(vload8(0, (global const ushort*)from));
#endif
  return as_uint4(READ(uchar, 16, from, 0, false));
}

// `width` bits of each byte, from bit `shift` on.
INLINE uint4 field(uint4 bytes, uint shift, uint width) {
  return bytes >> shift & 0x01010101u * ((1u << width) - 1);
}

// In a block of 32, byte j holds elements j and j + 16.
INLINE uint4 nibbles_at(BlockPart at, int byte) {
  return field(bytes_at(at, byte), 4 * at.part, 4);
}

// A word with bit j for element j, then the nibbles.
INLINE uint4 five_bits_at(BlockPart at, int byte) {
  const uint high = ((global const ushort*)(at.block + byte))[at.part];
  const uint4 fours = (uint4)(high, high >> 4, high >> 8, high >> 12) & 15u;
  // The product repeats a nibble every seven bits, which puts its bit i at the start of byte i.
  return nibbles_at(at, byte + 4) | (fours * 0x00204081u & 0x01010101u) << 4;
}

// In a block of 256, 32 bytes hold consecutive groups of 32 elements, each in the next `width`
// bits.
INLINE uint4 planes_at(BlockPart at, int byte, uint width) {
  const uint group = at.part / 2;
  const uint groups_in_a_byte = 8 / width;
  const uint4 bytes = bytes_at(at, byte + 32 * (group / groups_in_a_byte) + 16 * (at.part % 2));
  return field(bytes, width * (group % groups_in_a_byte), width);
}

INLINE CodedRun q4_0_run(BlockPart at) { return centred(nibbles_at(at, 2), 8, f16_at(at, 0)); }

INLINE CodedRun q4_1_run(BlockPart at) {
  return shifted(nibbles_at(at, 4), f16_at(at, 0), f16_at(at, 2));
}

INLINE CodedRun q5_0_run(BlockPart at) { return centred(five_bits_at(at, 2), 16, f16_at(at, 0)); }

INLINE CodedRun q5_1_run(BlockPart at) {
  return shifted(five_bits_at(at, 4), f16_at(at, 0), f16_at(at, 2));
}

INLINE CodedRun q8_0_run(BlockPart at) {
  return centred(bytes_at(at, 2 + 16 * at.part) ^ 0x80808080u, 128, f16_at(at, 0));
}

INLINE CodedRun q2_k_run(BlockPart at) {
  const int factors = at.block[at.part];
  const CodedRun run = shifted(planes_at(at, 16, 2), f16_at(at, 80), -f16_at(at, 82));
  return with_factors(run, factors & 15, factors >> 4);
}

INLINE CodedRun q3_k_run(BlockPart at) {
  const int low = at.block[96 + at.part % 8] >> 4 * (at.part / 8) & 15;
  const int high = at.block[104 + at.part % 4] >> 2 * (at.part / 4) & 3;
  const uint4 codes = planes_at(at, 32, 2) | planes_at(at, 0, 1) << 2;
  return with_factors(centred(codes, 4, f16_at(at, 108)), (low | high << 4) - 32, 1);
}

// Of q4_k and q5_k. Groups 0 to 3 have their six-bit scales and minimums in a byte each. Groups 4
// to 7 have the bits that those bytes have left, and a nibble.
INLINE CodedRun with_six_bit_factors(BlockPart at, uint4 codes) {
  const uint group = at.part / 2;
  const int scales = at.block[4 + group % 4];
  const int minimums = at.block[8 + group % 4];
  const int nibbles = at.block[12 + group % 4];
  const int scale = group < 4 ? scales & 63 : (nibbles & 15) | (scales >> 6) << 4;
  const int minimum = group < 4 ? minimums & 63 : nibbles >> 4 | (minimums >> 6) << 4;
  return with_factors(shifted(codes, f16_at(at, 0), -f16_at(at, 2)), scale, minimum);
}

INLINE CodedRun q4_k_run(BlockPart at) { return with_six_bit_factors(at, planes_at(at, 16, 4)); }

INLINE CodedRun q5_k_run(BlockPart at) {
  return with_six_bit_factors(at, planes_at(at, 48, 4) | planes_at(at, 16, 1) << 4);
}

// Its nibbles come in planes of 64 bytes.
INLINE CodedRun q6_k_run(BlockPart at) {
  const uint4 bytes = bytes_at(at, 64 * (at.part / 8) + 16 * (at.part % 4));
  const uint4 codes = field(bytes, 4 * (at.part / 4 % 2), 4) | planes_at(at, 128, 2) << 4;
  return with_factors(centred(codes, 32, f16_at(at, 208)), as_char(at.block[192 + at.part]), 1);
}

// The codes of the last three formats are places in a table, whose bytes are levels plus 128.
#define LEVELS(a, b, c, d) ((a + 128u) | (b + 128u) << 8 | (c + 128u) << 16 | (d + 128u) << 24)
#define IQ4_NL_LEVELS                                                                      \
  (uint4)(LEVELS(-127, -104, -83, -65), LEVELS(-49, -35, -22, -10), LEVELS(1, 13, 25, 38), \
          LEVELS(53, 69, 89, 113))
// Twice the values of a 4-bit float, so its scales are halved.
#define FP4_LEVELS \
  (uint4)(LEVELS(0, 1, 2, 3), LEVELS(4, 6, 8, 12), LEVELS(0, -1, -2, -3), LEVELS(-4, -6, -8, -12))

INLINE Words looked_up(Words codes, uint4 table) {
  const Ints is_odd_word = AS(int, codes << 29);
  const Words lower = is_odd_word < 0 ? (Words)table.y : (Words)table.x;
  const Words upper = is_odd_word < 0 ? (Words)table.w : (Words)table.z;
  const Words word = AS(int, codes << 28) < 0 ? upper : lower;
  return word >> (codes & 3u) * 8u & 0xffu;
}

INLINE CodedRun iq4_nl_run(BlockPart at) { return centred(nibbles_at(at, 2), 128, f16_at(at, 0)); }

// The scale is 2^(exponent - 127).
INLINE CodedRun mxfp4_run(BlockPart at) {
  const uint exponent = at.block[0];
  const uint halved = exponent < 2 ? 0x00200000u << exponent : (exponent - 1) << 23;
  return centred(nibbles_at(at, 1), 128, as_float(halved));
}

// Each run has eight bytes, and an unsigned E4M3 scale whose NaN stands for 0.
INLINE CodedRun nvfp4_run(BlockPart at) {
  const uint4 two_runs = bytes_at(at, 4 + 16 * (at.part / 2));
  const uint low = at.part % 2 == 0 ? two_runs.x : two_runs.z;
  const uint high = at.part % 2 == 0 ? two_runs.y : two_runs.w;
  const uint bits = at.block[at.part];
  const float halved = bits == 0x7f ? 0.0f : from_f16((ushort)((bits & 0x7f) << 7)) * 128.0f;
  return centred((uint4)(low, high, low >> 4, high >> 4) & 0x0f0f0f0fu, 128, halved);
}

INLINE CodedRun coded_run(Source data, ulong run, int storage) {
  switch (storage) {
    case Q4_0:
      return q4_0_run(part_of(data, run, 32, 18));
    case Q4_1:
      return q4_1_run(part_of(data, run, 32, 20));
    case Q5_0:
      return q5_0_run(part_of(data, run, 32, 22));
    case Q5_1:
      return q5_1_run(part_of(data, run, 32, 24));
    case Q8_0:
      return q8_0_run(part_of(data, run, 32, 34));
    case Q2_K:
      return q2_k_run(part_of(data, run, 256, 84));
    case Q3_K:
      return q3_k_run(part_of(data, run, 256, 110));
    case Q4_K:
      return q4_k_run(part_of(data, run, 256, 144));
    case Q5_K:
      return q5_k_run(part_of(data, run, 256, 176));
    case Q6_K:
      return q6_k_run(part_of(data, run, 256, 210));
    case IQ4_NL:
      return iq4_nl_run(part_of(data, run, 32, 18));
    case MXFP4:
      return mxfp4_run(part_of(data, run, 32, 17));
    default:
      return nvfp4_run(part_of(data, run, 64, 36));
  }
}

// Elements 16 * run and on, of a tensor in a block format. Only adding the offset can round.
INLINE Floats decode_run(Source data, ulong run, int storage) {
  const CodedRun coded = coded_run(data, run, storage);
  Words codes = spread_bytes(coded.codes);
  if (storage >= IQ4_NL) codes = looked_up(codes, storage == IQ4_NL ? IQ4_NL_LEVELS : FP4_LEVELS);
  const float scale = coded.scale * coded.scale_factor;
  const float offset = coded.offset * coded.offset_factor;
  return less_zero(codes, coded.zero) * scale + offset;
}
