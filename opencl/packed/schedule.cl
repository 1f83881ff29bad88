// Which chunks of which tiles a work-group multiplies. See schedule.h.

typedef struct {
  int chunks;
  int whole_tiles;
  int shared_chunks;
  int share;
} Schedule;

// The chunks of a tile from `begin` to before `end`.
typedef struct {
  int tile, begin, end;
} Segment;

// A share is no longer than a tile, so it lies in two at most. Those segments come first, and may
// be empty.
#define SHARED_SEGMENTS 2

INLINE int segment_count(Schedule schedule) {
  const uint groups = get_num_groups(0);
  return SHARED_SEGMENTS + (schedule.whole_tiles + groups - 1 - (uint)get_group_id(0)) / groups;
}

INLINE Segment segment_at(Schedule schedule, int number) {
  const int group = get_group_id(0);
  if (number >= SHARED_SEGMENTS) {
    const Segment whole = {group + (number - SHARED_SEGMENTS) * (int)get_num_groups(0), 0,
                           schedule.chunks};
    return whole;
  }
  const int begin = group * schedule.share;
  const int end = min(begin + schedule.share, schedule.shared_chunks);
  const int tile = (uint)begin / schedule.chunks + number;
  const int start = tile * schedule.chunks;
  const Segment part = {schedule.whole_tiles + tile, max(begin - start, 0),
                        min(end - start, schedule.chunks)};
  return part;
}

// The first and the last group that have a part of a shared tile.
INLINE int2 sharers_of(Schedule schedule, int tile) {
  const uint start = (tile - schedule.whole_tiles) * schedule.chunks;
  return (int2)(start / schedule.share, (start + schedule.chunks - 1) / schedule.share);
}

// Where a group keeps its sums of a shared tile. Later parts have a later group or a later tile.
INLINE int slot_of(Schedule schedule, int tile, int group) {
  return group + tile - schedule.whole_tiles;
}
