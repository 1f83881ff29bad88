// What the kernels of attention for CPUs share.
#include "attention/parts.cl"
#include "common/columns.cl"

#define MAX_SIZE 256  // of a head in private memory

// For x <= 0 or NaN, within 2 ulp, and 0 where the result would be subnormal. PoCL's own exp2
// takes longer than both products.
INLINE float16 weight_of(float16 x) {
  const float16 rounded = x + 0x1.8p23f;
  const float16 f = x - (rounded - 0x1.8p23f);
  // The Taylor series of 2^f, whose next term is below 2^-27 for |f| <= 1/2.
  float16 series = 1.5252734e-5f * f + 1.5403530e-4f;
  series = series * f + 1.3333558e-3f;
  series = series * f + 9.6181291e-3f;
  series = series * f + 5.5504109e-2f;
  series = series * f + 2.4022651e-1f;
  series = series * f + 6.9314718e-1f;
  series = series * f + 1.0f;
  return x < -126.0f ? (float16)0.0f : series * as_float16((as_uint16(rounded) + 127u) << 23);
}

// `sums` are those of `width` columns of a row, from `first` on.
INLINE void store_columns(Results results, const float16* sums, int first, int width, float maximum,
                          float total, long row, int split, Shape shape) {
  if (leaves_parts(results)) {
    for (int column = 0; column < width; column += 4) {
      const Quad quad = {((const float4*)sums)[column / 4], maximum, total};
      store_quad(results, quad, row, first + column, split, shape);
    }
    return;
  }
  const float inverse = inverse_of(total, results.of_no_keys);
  for (int column = 0; column < width; column += 16) {
    const Format format = {shape.y_storage};
    store_reals(sums[column / 16] * inverse, results.y, row * shape.value_size + first + column,
                width - column, format, false);
  }
}
