// Pieces of eight elements of a row of q, k or v. A specialized program keeps them as they are
// stored, so that nothing waits for a load before its turn.
#include "attention/problem.cl"

typedef struct {
  uint words[8];
} Piece;

INLINE long row_bytes(int size, int storage) {
  return storage == Q8_0 ? size / 32 * Q8_0_BYTES : size * bytes_of(storage);
}

INLINE void fetch_piece(Piece* piece, Source row, bool present, uint column, int size,
                        int storage) {
  UNROLL for (int i = 0; i < 8; ++i) piece->words[i] = 0;
  if (!present || column >= size) return;
  if (!SPECIALIZED) {
    vstore8(as_uint8(load_cached(row, column, size - column, storage, false)), 0, piece->words);
  } else if (storage == Q8_0) {
    global const ushort* block = (global const ushort*)(row + column / 32 * Q8_0_BYTES);
    global const ushort* pairs = block + column % 32 / 2;
    UNROLL for (int i = 0; i < 4; ++i) piece->words[i] = pairs[1 + i];
    piece->words[4] = *block;
  } else {
    global const uint4* from = (global const uint4*)(row + column * bytes_of(storage));
    vstore4(from[0], 0, piece->words);
    if (storage == F32) vstore4(from[1], 1, piece->words);
  }
}

// In the second byte of 2^15 a code counts units, and its products with a scale are exact.
INLINE float decode_code(uint pair, int i, float scale) {
  const float zero_code = 0x1p15f + 128;
  uint bits = i == 0 ? pair << 8 : pair;
#if NVIDIA
  __asm__("lop3.b32 %0, %0, 0xff00, %1, 0x6a;" : "+r"(bits) : "r"(as_uint(zero_code)));
#else
  bits = (bits & 0xff00) ^ as_uint(zero_code);
#endif
  return fma(as_float(bits), scale, -zero_code * scale);
}

INLINE float element_of(const Piece* piece, int i, int storage) {
  if (!SPECIALIZED || storage == F32) return as_float(piece->words[i]);
  const uint pair = piece->words[i / 2];
  if (storage == Q8_0) return decode_code(pair, i % 2, from_f16(piece->words[4]));
  if (storage == BF16) return as_float(i % 2 == 0 ? pair << 16 : pair & 0xffff0000);
  return from_f16(pair >> i % 2 * 16);
}
