// A row that a team holds in its registers, or one part of a row that several groups share.
//
// HeldRows in held.h defines:
//   TEAM     the work-items that share it
//   VECTORS  how many each holds
//   FULL     how many of those lie inside the row for every work-item
//   PARTS    the groups that share a row
//   RAGGED   whether rows start between the tensor's vectors. Then each work-item has two more
//            slots, each with one lane: for the elements before the first vector and after the
//            last.
#include "common/reals.cl"

#define SLOTS (VECTORS + 2 * RAGGED)
#define FOR_SLOTS(slot) UNROLL for (int slot = 0; slot < SLOTS; ++slot)

typedef struct {
  long rows;
  int length, part_length;
} Rows;

// One work-item's part in it.
typedef struct {
  Index row;
  Index start;     // the index of the row's first element
  int head;        // the elements before its first vector
  int first, end;  // positions of the work-item's vectors
  int last;        // the position of its element after the last vector
  int part, member;
  bool has_first, has_last;  // elements outside the vectors
  bool idle;
} Hold;

INLINE Hold hold_of(Rows rows) {
  const uint group = get_group_id(0);
  const uint item = get_local_id(0);
  Hold hold;
  hold.row = (Index)(group / PARTS) * (GROUP / TEAM) + item / TEAM;
  hold.idle = TEAM < GROUP && hold.row >= (Index)rows.rows;
  hold.start = hold.row * rows.length;
  hold.head = RAGGED ? min((int)(-hold.start & (LANES - 1)), rows.length) : 0;
  hold.part = group % PARTS;
  hold.member = item % TEAM;
  const int begin = hold.head + hold.part * rows.part_length;
  const int end_of_vectors = rows.length - (RAGGED ? (rows.length - hold.head) & (LANES - 1) : 0);
  hold.first = begin + hold.member * LANES;
  hold.end = PARTS == 1 ? end_of_vectors : min(begin + rows.part_length, end_of_vectors);
  hold.last = end_of_vectors + hold.member;
  hold.has_first = hold.part == 0 && hold.member < hold.head;
  hold.has_last = hold.part == PARTS - 1 && hold.last < rows.length;
  return hold;
}

INLINE int length_of_part(Hold hold, Rows rows, int part) {
  const int begin = part == 0 ? 0 : hold.head + part * rows.part_length;
  const int end = part == PARTS - 1 ? rows.length : hold.head + (part + 1) * rows.part_length;
  return end - begin;
}

INLINE bool is_edge(int slot) { return RAGGED && (slot == 0 || slot == SLOTS - 1); }

// From the work-item's first vector.
INLINE int offset_of(int slot) { return (slot - RAGGED) * TEAM * LANES; }

INLINE bool is_inside(Hold hold, int slot) {
  if (is_edge(slot)) return slot == 0 ? hold.has_first : hold.has_last;
  return slot - RAGGED < FULL || hold.first + offset_of(slot) < hold.end;
}

// In bytes, in a tensor where the row starts at `start`.
INLINE long place_of(Hold hold, int slot, Index start, int bytes) {
  if (is_edge(slot)) return (long)(start + (slot == 0 ? hold.member : hold.last)) * bytes;
  return (long)(start + hold.first) * bytes + offset_of(slot) * bytes;
}

// From a tensor of x's shape. Lanes outside the row are 0.
INLINE Packed load_slot(Hold hold, int slot, Source data, int storage) {
  const int bytes = bytes_of(storage);
  const Source from = data + place_of(hold, slot, hold.start, bytes);
  if (hold.idle || !is_inside(hold, slot)) return 0;
  if (is_edge(slot)) return (Packed)(load_word(from, 0, bytes), 0, 0, 0);
  return load_whole(from, bytes);
}

// From a tensor where the row starts at `start`, which is a multiple of its length.
INLINE Packed load_beside(Hold hold, int slot, Source data, Index start, int storage) {
  const int bytes = bytes_of(storage);
  const Source from = data + place_of(hold, slot, start, bytes);
  if (hold.idle || !is_inside(hold, slot)) return 0;
  if (!RAGGED) return load_whole(from, bytes);
  Lanes lanes = {(Words)0};
  FOR_FIRST_LANES(lane, is_edge(slot) ? 1 : LANES) lanes.word[lane] = load_word(from, lane, bytes);
  return pack(lanes.words, bytes);
}

// Apart from the load, so that all of a work-item's loads are in flight before it needs any.
INLINE Floats values_of(Packed loaded, int storage) { return decode(loaded, unscaled(storage)); }

INLINE void store_slot(Floats reals, Hold hold, int slot, Target data, int storage) {
  const int bytes = bytes_of(storage);
  const Target to = data + place_of(hold, slot, hold.start, bytes);
  if (!is_inside(hold, slot)) return;
  if (is_edge(slot)) {
    store_word(encode((Floats)reals.s0, unscaled(storage)).x, to, 0, bytes);
  } else {
    store_whole(encode(reals, unscaled(storage)), to, bytes);
  }
}

// With `padding` in a slot that lies outside the row.
INLINE Floats padded(Floats reals, float padding, Hold hold, int slot) {
  return is_inside(hold, slot) ? reals : (Floats)padding;
}
