// cumsum of floats, with the arguments of cumsum.cl, a vector at a time.
#include "common/reals.cl"

#define SCAN                                                                                     \
  long items, long length, long inner, long part_length, long parts, int reverse, int exclusive, \
      int only_totals, INPUT(x), int x_storage, INPUT(carries), OUTPUT(y), int y_storage

// So many rows are loaded before any is stored.
#define ROWS 4

// Each lane has a line of its own.
KERNEL void cumsum_across(SCAN) {
  const Index item = get_global_id(0);
  if (item >= items) return;
  const Index vectors = ((Index)inner + LANES - 1) / LANES;
  const Index column = item % vectors * LANES;
  const int lanes = min((Index)inner - column, (Index)LANES);
  const Index piece = item / vectors;
  const Index first = piece % (Index)parts * (Index)part_length;
  const Index count = min((Index)part_length, (Index)length - first);
  const Index step = reverse ? -inner : inner;
  const Index position = reverse ? (Index)length - 1 - first : first;
  const Index start = (piece / (Index)parts * (Index)length + position) * (Index)inner + column;
  const Index of_part = piece * (Index)inner + column;
  Floats totals = 0.0f;
  if (parts > 1 && !only_totals) totals = load_singles(DATA(carries), of_part, 1, lanes);
  for (Index row = 0; row < count; row += ROWS) {
    Packed batch[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      batch[i] = 0;
      if (row + i >= count) continue;
      batch[i] = load_packed(DATA(x), start + (row + i) * step, 1, lanes, bytes_of(x_storage));
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      const Floats before = totals;
      totals += decode(batch[i], unscaled(x_storage));
      if (only_totals || row + i >= count) continue;
      store_reals(exclusive ? before : totals, DATA(y), start + (row + i) * step, 1, lanes,
                  unscaled(y_storage));
    }
  }
  if (only_totals) store_reals(totals, DATA(y), of_part, 1, lanes, unscaled(F32));
}

#if !GPU
// Moves each lane `by` lanes up, or down, and fills the gap with zeros.
INLINE Floats shifted(Floats reals, int by) {
  const Lanes from = {AS(uint, reals)};
  Lanes to = {(Words)0};
  FOR_LANES(lane) if (lane - by >= 0 && lane - by < LANES) to.word[lane] = from.word[lane - by];
  return to.floats;
}

// `direction` is 1 or -1. The vectors follow each other in that order, from the part's edge.
INLINE float scan_part(float total, long begin, long end, int direction, bool exclusive,
                       bool only_totals, Source x, Format x_format, Target y, Format y_format) {
  for (long left = end - begin; left > 0; left -= LANES) {
    const int count = min(left, (long)LANES);
    const long index = direction > 0 ? end - left : begin + left - count;
    Floats sums = load_reals(x, index, 1, count, x_format);
    if (count < LANES) sums = lane_numbers() < count ? sums : (Floats)0.0f;
    UNROLL for (int by = 1; by < LANES; by *= 2) sums += shifted(sums, by * direction);
    const Floats results = (exclusive ? shifted(sums, direction) : sums) + total;
    if (!only_totals) store_reals(results, y, index, 1, count, y_format);
    total += direction > 0 ? sums.sf : sums.s0;
  }
  return total;
}

// A vector lies along the line.
KERNEL void cumsum_along(SCAN) {
  const long item = get_global_id(0);
  const long first = item % parts * part_length;
  const long count = min(part_length, length - first);
  const long begin = item / parts * length + (reverse ? length - first - count : first);
  float total = parts > 1 && !only_totals ? ((global const float*)DATA(carries))[item] : 0.0f;
  const Format from = unscaled(x_storage), to = unscaled(y_storage);
  if (reverse) {
    total = scan_part(total, begin, begin + count, -1, exclusive, only_totals, DATA(x), from,
                      DATA(y), to);
  } else {
    total = scan_part(total, begin, begin + count, 1, exclusive, only_totals, DATA(x), from,
                      DATA(y), to);
  }
  if (only_totals) ((global float*)DATA(y))[item] = total;
}
#endif
