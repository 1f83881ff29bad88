// The real values of a vector of float or quantized elements. Types of one size share a program,
// and tell themselves apart by a branch that every work-item takes alike.
#include "common/lanes.cl"

INLINE int width_of(Format format) { return WIDTH(bytes_of(format.storage)); }

// Of a storage type that a program has as a constant.
INLINE Format unscaled(int storage) { return (Format){storage, 0, 1.0f, 1.0f}; }

INLINE Floats widen_f16(Words bits) {
#if NVIDIA
  Lanes lanes = {bits};
  FOR_LANES(lane) {
    float real;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"((ushort)lanes.word[lane]));
    lanes.real[lane] = real;
  }
  return lanes.floats;
#else
  return JOIN(from_f16, LANES)(CONVERT(ushort, bits));
#endif
}

// To F16 or BF16.
INLINE Packed narrow(Floats reals, int storage) {
#if NVIDIA >= 80
  const Lanes lanes = {AS(uint, reals)};
  uint pair[4] = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < LANES / 2 && i < 4; ++i) {
    const float low = lanes.real[2 * i], high = lanes.real[2 * i + 1];
    if (storage == F16) {
      __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair[i]) : "f"(high), "f"(low));
    } else {
      __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair[i]) : "f"(high), "f"(low));
    }
  }
  return (Packed)(pair[0], pair[1], pair[2], pair[3]);
#else
  if (storage == F16) return pack(CONVERT(uint, JOIN(to_f16, LANES)(reals)), 2);
  return pack(CONVERT(uint, JOIN(to_bf16, LANES)(reals)), 2);
#endif
}

// stored - zero_point, of an 8-bit or 16-bit integer. Placed in the low bits of 2^23, it needs
// neither sign extension nor a conversion, which is slow on a GPU.
INLINE Floats steps_of(Words stored, Format format) {
  const int sign_bit = -lowest_of(format.storage);
  const Floats biased = AS(float, stored ^ (as_uint(0x1p23f) | sign_bit));
  return biased - (0x1p23f + (float)(sign_bit + format.zero_point));
}

INLINE Floats decode(Packed packed, Format format) {
  const int bytes = width_of(format);
  const Words stored = unpack(packed, bytes);
  if (bytes == 4) return AS(float, stored);
  if (bytes == 2 && format.storage == F16) return widen_f16(stored);
  if (bytes == 2 && format.storage == BF16) return AS(float, stored << 16);
  return steps_of(stored, format) * format.scale;
}

INLINE Packed encode(Floats reals, Format format) {
  const int bytes = width_of(format);
  if (bytes == 4) return pack(AS(uint, reals), 4);
  if (bytes == 2 && is_float(format.storage)) return narrow(reals, format.storage);
  return pack(AS(uint, JOIN(quantize, LANES)(reals, format)), bytes);
}

INLINE Floats load_reals(Source data, Index index, Index stride, int count, Format format) {
  return decode(load_packed(data, index, stride, count, width_of(format)), format);
}

// For a program whose BYTES is 0 or 4.
INLINE Floats load_singles(Source data, Index index, Index stride, int count) {
  return AS(float, unpack(load_packed(data, index, stride, count, 4), 4));
}

INLINE void store_reals(Floats reals, Target data, Index index, Index stride, int count,
                        Format format) {
  store_packed(encode(reals, format), data, index, stride, count, width_of(format));
}

// Unlike fmin and fmax, these pass a NaN on. They take scalars or vectors.
#define LESSER(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))
#define GREATER(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))
