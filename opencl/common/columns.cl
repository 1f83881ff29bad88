// Transposes words in a CPU's registers.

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
