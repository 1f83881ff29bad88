// Gathers and scatters of slices. A slice's place is its number in the tensor that is indexed, or
// -1 if an index is out of range.
#include "common/quads.cl"

// As Rule in addressing.h.
#define FROM_EITHER_END 0
#define FROM_THE_START 1
#define LINEAR 2
#define CIRCULAR 3

// As in indexing.cpp.
#define ADD 1
#define MUL 2
#define MIN 3

// `table` has a row for each axis of the slices, innermost first, with its size and its steps in
// places and in indices; then a row for each coordinate, with its length and its step in places.
kernel void find_places(long slices, global const long* table, int axes, int coordinates, int rule,
                        INPUT(indices), int storage, int has_indices, global long* places) {
  const long slice = get_global_id(0);
  if (slice >= slices) return;
  const long token = slice % table[0];
  long place = 0, next = 0, rest = slice;
  for (int axis = 0; axis < axes; ++axis, table += 3) {
    const long quotient = rest / table[0];
    place += (rest - quotient * table[0]) * table[1];
    next += (rest - quotient * table[0]) * table[2];
    rest = quotient;
  }
  bool valid = true;
  for (int coordinate = 0; coordinate < coordinates; ++coordinate, table += 2) {
    const long length = table[0];
    long position = has_indices ? load_long(DATA(indices), next + coordinate, storage) : 0;
    if (rule == FROM_EITHER_END && position < 0) position += length;
    if (rule == LINEAR) position = min(position, length) + token;
    if (rule == CIRCULAR) position = (position % length + length + token) % length;
    valid = valid && position >= 0 && position < length;
    if (valid) place += position * table[1];
  }
  places[slice] = valid ? place : -1;
}

// Up to 16 bytes, in whole elements. Without `reads` it writes zeros.
INLINE void copy_piece(Target to, Source from, long bytes, int element, bool reads) {
  if (bytes >= 16 && reads && (!GPU || (is_aligned(from, 16) && is_aligned(to, 16)))) {
    WRITE(uchar, 16, READ(uchar, 16, from, 0, true), to, 0, true);
    return;
  }
  const int word = min(element, 4);
  const int storage = word == 4 ? S32 : word == 2 ? U16 : U8;
  for (int i = 0; i * word < min(bytes, 16L); ++i) {
    store_int(reads ? load_int(from, i, storage, true) : 0, to, i, storage, true);
  }
}

// A work-item takes 16 bytes of a slice. Without places, this copies one slice.
kernel void move_slices(long items, long pieces, long slice_bytes, int element, int scatters,
                        int has_places, global const long* places, INPUT(from), OUTPUT(to)) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long slice = has_places ? item / pieces : 0;
  const long within = (item - slice * pieces) * 16;
  const long place = has_places ? places[slice] : 0;
  if (place < 0 && scatters) return;
  const long source = (scatters ? slice : max(place, 0L)) * slice_bytes + within;
  const long target = (scatters ? place : slice) * slice_bytes + within;
  copy_piece(DATA(to) + target, DATA(from) + source, slice_bytes - within, element, place >= 0);
}

// Scatters floats of another type. A work-item takes four.
kernel void convert_slices(long items, long quads, long width, global const long* places,
                           INPUT(from), int from_storage, OUTPUT(to), int to_storage) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long slice = item / quads;
  const long column = (item - slice * quads) * 4;
  if (places[slice] < 0) return;
  const float4 quad = load_quad(DATA(from), slice * width + column, width - column, from_storage);
  store_quad(quad, DATA(to), places[slice] * width + column, width - column, to_storage);
}

// A NaN wins a minimum or a maximum.
INLINE float4 reduce_reals(float4 held, float4 update, int reduction) {
  if (reduction == ADD) return held + update;
  if (reduction == MUL) return held * update;
  const int4 is_beyond = reduction == MIN ? update < held : update > held;
  return select(held, update, is_beyond | isnan(update));
}

INLINE ulong reduce_integers(long held, long update, int reduction) {
  if (reduction == ADD) return as_ulong(held) + as_ulong(update);
  if (reduction == MUL) return as_ulong(held) * as_ulong(update);
  return as_ulong(reduction == MIN ? min(held, update) : max(held, update));
}

// Only the `length` slices of one line can meet, and they lie `spacing` apart. A work-item takes
// four columns of a line, and of its slices those whose place falls to its share. It applies them
// in order, so nothing races and no atomics are needed.
kernel void reduce_slices(long items, long quads, long width, long length, long spacing,
                          long shares, int reduction, int storage, global const long* places,
                          INPUT(updates), OUTPUT(y)) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long column = item % quads * 4;
  const long left = width - column;
  const long share = item / quads % shares;
  const long line = item / quads / shares;
  long slice = line / spacing * length * spacing + line % spacing;
  for (long step = 0; step < length; ++step, slice += spacing) {
    const long place = places[slice];
    // A line's places may share their low bits. `shares` is a power of two.
    const long hash = (as_ulong(place) * 0x9e3779b97f4a7c15UL) >> 40;
    if (place < 0 || (hash & (shares - 1)) != share) continue;
    const long from = slice * width + column, to = place * width + column;
    if (is_float(storage)) {
      const float4 held = load_quad(DATA(y), to, left, storage);
      const float4 update = load_quad(DATA(updates), from, left, storage);
      store_quad(reduce_reals(held, update, reduction), DATA(y), to, left, storage);
      continue;
    }
    for (int lane = 0; lane < min(left, 4L); ++lane) {
      const long held = load_long(DATA(y), to + lane, storage);
      const long update = load_long(DATA(updates), from + lane, storage);
      store_long(reduce_integers(held, update, reduction), DATA(y), to + lane, storage);
    }
  }
}
