// dequantize and gather, from a block format to a float. An item is a run of the output.
#include "common/divisor.cl"
#include "formats/blocks.cl"
#include "movement/indices.cl"

// x is [outer, length, slice], and y is [outer, count, slice].
typedef struct {
  Divisor slice_runs;
  Divisor count;
  long length;
  long index_storage;  // ABSENT to take every run in its order
} Selection;

// Negative for an index that is out of range.
INLINE long selected_run(Selection selection, Source indices, long run) {
  if (selection.index_storage == ABSENT) return run;
  int outer = run;
  const int within = take_digit(&outer, selection.slice_runs);
  const int which = take_digit(&outer, selection.count);
  const long position = position_at(indices, which, selection.index_storage, selection.length);
  if (position < 0) return -1;
  return (outer * selection.length + position) * selection.slice_runs.value + within;
}

KERNEL void decode_blocks(INPUT(x), INPUT(indices), OUTPUT(y), Selection selection, long runs,
                          int from, int to) {
  FOR_EACH_ITEM(run, runs) {
    const long source = selected_run(selection, DATA(indices), run);
    Floats reals = 0.0f;
    if (source >= 0) reals = decode_run(DATA(x), source, from);
    store_run(reals, DATA(y), run * LANES, LANES, to);
  }
}
