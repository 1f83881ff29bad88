#include "common/quads.cl"

// x is [outer, length, inner], and a work-item takes one part of a line, in the order of the scan.
// With `only_totals`, y[outer, parts, inner] gets the sum of each part. Otherwise y gets the
// running sums, which start from `carries`, of that same shape, if there are several parts.
kernel void cumsum(long items, long length, long inner, long part_length, long parts, int reverse,
                   int exclusive, int only_totals, INPUT(x), int x_storage, INPUT(carries),
                   OUTPUT(y), int y_storage) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long first = item / inner % parts * part_length;
  const long count = min(part_length, length - first);
  const long step = reverse ? -inner : inner;
  const long position = reverse ? length - 1 - first : first;
  long index = (item / inner / parts * length + position) * inner + item % inner;
  const bool has_carry = parts > 1 && !only_totals;
  if (is_float(x_storage)) {
    float total = has_carry ? load_one(DATA(carries), item, F32) : 0.0f;
    for (long i = 0; i < count; ++i, index += step) {
      const float before = total;
      total += load_one(DATA(x), index, x_storage);
      if (!only_totals) store_float(exclusive ? before : total, DATA(y), index, y_storage, true);
    }
    if (only_totals) store_float(total, DATA(y), item, F32, true);
    return;
  }
  ulong total = has_carry ? as_ulong(load_long(DATA(carries), item, x_storage)) : 0;
  for (long i = 0; i < count; ++i, index += step) {
    const ulong before = total;
    total += as_ulong(load_long(DATA(x), index, x_storage));
    if (!only_totals) store_long(exclusive ? before : total, DATA(y), index, y_storage);
  }
  if (only_totals) store_long(total, DATA(y), item, y_storage);
}
