// Takes a few columns at once in a CPU's registers, to transpose them or for their dot products.

#define COLUMNS_AT_ONCE 4

// Each half of a vector is turned by itself, since shuffles across halves cost more.
INLINE void load_short_columns(const float* from, int stride, float8* columns) {
  float8 rows[4];
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    rows[row] = (float8)(((const UNALIGNED(float4)*)(from + row * stride))->all,
                         ((const UNALIGNED(float4)*)(from + (row + 4) * stride))->all);
  }
#define WOVEN(a, b, i, j, k, l) \
  (float8)(a.s##i, b.s##i, a.s##j, b.s##j, a.s##k, b.s##k, a.s##l, b.s##l)
  const float8 upper_left = WOVEN(rows[0], rows[1], 0, 1, 4, 5);
  const float8 upper_right = WOVEN(rows[0], rows[1], 2, 3, 6, 7);
  const float8 lower_left = WOVEN(rows[2], rows[3], 0, 1, 4, 5);
  const float8 lower_right = WOVEN(rows[2], rows[3], 2, 3, 6, 7);
  columns[0] = (float8)(upper_left.s01, lower_left.s01, upper_left.s45, lower_left.s45);
  columns[1] = (float8)(upper_left.s23, lower_left.s23, upper_left.s67, lower_left.s67);
  columns[2] = (float8)(upper_right.s01, lower_right.s01, upper_right.s45, lower_right.s45);
  columns[3] = (float8)(upper_right.s23, lower_right.s23, upper_right.s67, lower_right.s67);
}

// The first COLUMNS_AT_ONCE columns of 16 rows that lie `stride` apart. Their bits are only moved.
INLINE void load_columns(const float* from, int stride, float16* columns) {
  float8 upper[COLUMNS_AT_ONCE];
  float8 lower[COLUMNS_AT_ONCE];
  load_short_columns(from, stride, upper);
  load_short_columns(from + 8 * stride, stride, lower);
#pragma unroll
  for (int i = 0; i < COLUMNS_AT_ONCE; ++i) columns[i] = (float16)(upper[i], lower[i]);
}

// The sums of a dot product have half a vector, so that those of several fit AVX2's registers.
INLINE void add_by_halves(float8* sums, float16 a, float16 b) {
  *sums += a.lo * b.lo;
  *sums += a.hi * b.hi;
}

// Of each of COLUMNS_AT_ONCE dot products.
INLINE float4 totals_of(const float8* sums) {
  float4 halves[COLUMNS_AT_ONCE];
#pragma unroll
  for (int column = 0; column < COLUMNS_AT_ONCE; ++column)
    halves[column] = sums[column].lo + sums[column].hi;
  const float8 left = (float8)(halves[0], halves[1]);
  const float8 right = (float8)(halves[2], halves[3]);
  const float8 pairs = (float8)(left.even + left.odd, right.even + right.odd);
  return pairs.even + pairs.odd;
}
