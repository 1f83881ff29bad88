// The kernels of reduce.cl on a CPU. They give each part of a line a total of its own.

// Vectors or rows that are merged with each other first, so that fewer wait for the total.
#define TOGETHER 4

// Whole vectors, `stride` apart in memory and `step` apart on their lines.
INLINE Totals merge_together(Source x, long index, long stride, long position, int step,
                             Pass pass) {
  Totals terms[TOGETHER];
  UNROLL for (int i = 0; i < TOGETHER; ++i) {
    terms[i] = load_terms(x, index + i * stride, LANES, position + i * step, step > 1, pass);
  }
  return merge_lanes(merge_lanes(terms[0], terms[1], pass.op),
                     merge_lanes(terms[2], terms[3], pass.op), pass.op);
}

INLINE TOTAL merge_part(Source x, long start, long position, long end, Pass pass) {
  Totals totals = identity_of(pass.op);
  for (; position + TOGETHER * LANES <= end; position += TOGETHER * LANES) {
    const Totals terms = merge_together(x, start + position, LANES, position, LANES, pass);
    totals = merge_lanes(totals, terms, pass.op);
  }
  for (; position < end; position += LANES) {
    const int count = min(end - position, (long)LANES);
    totals =
        merge_lanes(totals, load_first_terms(x, start + position, count, position, pass), pass.op);
  }
  return merge_lanes_of(totals, pass.op);
}

KERNEL void reduce_along(Lines lines, long lines_per_item, INPUT(x), OUTPUT(y), Pass pass) {
  pass = as_built(pass);
  const long part = get_group_id(1);
  const long begin = part * lines.part_length;
  const long end = min(begin + lines.part_length, lines.length);
  const long first_line = get_group_id(0) * lines_per_item;
  const long end_line = min(first_line + lines_per_item, lines.outer);
  for (long line = first_line; line < end_line; ++line) {
    const TOTAL total = merge_part(DATA(x), line * lines.length, begin, end, pass);
    store_result(total, DATA(y), line * get_num_groups(1) + part, false, pass);
  }
}

// A CPU prefetches along a page, not down a column. So a work-item keeps a strip of totals.
KERNEL void reduce_across(Lines lines, long strip, INPUT(x), OUTPUT(y), Pass pass) {
  pass = as_built(pass);
  const long pitch = lines.inner;
  const long strips = (pitch + strip - 1) / strip;
  const long outer = get_group_id(0) / strips;
  const long column = get_group_id(0) % strips * strip;
  const int width = min(pitch - column, strip);
  const int whole_vectors = width / LANES;
  const long end = min((long)(get_group_id(1) + 1) * lines.part_length, lines.length);
  Totals totals[WIDEST_STRIP / LANES];
  for (int i = 0; i * LANES < width; ++i) totals[i] = identity_of(pass.op);
  for (long position = get_group_id(1) * lines.part_length; position < end; position += TOGETHER) {
    const long start = (outer * lines.length + position) * pitch + column;
    const int rows = min(end - position, (long)TOGETHER);
    int i = 0;
    for (; rows == TOGETHER && i < whole_vectors; ++i) {
      const Totals terms = merge_together(DATA(x), start + i * LANES, pitch, position, 1, pass);
      totals[i] = merge_lanes(totals[i], terms, pass.op);
    }
    for (; i * LANES < width; ++i) {
      const int count = min(width - i * LANES, LANES);
      for (int row = 0; row < rows; ++row) {
        const long index = start + row * pitch + i * LANES;
        const Totals terms = load_terms(DATA(x), index, count, position + row, false, pass);
        totals[i] = merge_lanes(totals[i], terms, pass.op);
      }
    }
  }
  const long result = (outer * get_num_groups(1) + get_group_id(1)) * pitch + column;
  for (int i = 0; i * LANES < width; ++i) {
    store_results(totals[i], DATA(y), result + i * LANES, min(width - i * LANES, LANES), pass);
  }
}
