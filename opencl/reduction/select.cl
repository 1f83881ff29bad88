// The few greatest keys of each long segment, in order, without sorting the others. It is a part of
// top_k.cl. A later level selects from the keys that the level before has kept.

typedef struct {
  Format format;
  int rank_flip;
  int from_keys;
  long length, inner;  // of the lines of x, or of keys
  long first_line;
  long segments;  // of each line
  long span;      // of a segment
  int kept;
} Selection;

typedef struct {
  long start;  // the index of its line's first element
  long begin, end;
} Segment;

INLINE Segment segment_of(Selection selection) {
  const long line = selection.first_line + get_group_id(0) / (uint)selection.segments;
  const long begin = get_group_id(0) % (uint)selection.segments * selection.span;
  const long inner = selection.inner;
  const long start =
      inner == 1 ? line * selection.length : line / inner * selection.length * inner + line % inner;
  const Segment segment = {start, begin, min(begin + selection.span, selection.length)};
  return segment;
}

INLINE Ints load_ranks(Source x, Segment segment, long position, int count, Selection selection) {
  const Index index = segment.start + position * selection.inner;
  const Packed packed = load_packed(x, index, selection.inner, count, width_of(selection.format));
  return ranks_of(packed, selection.format, INT_MAX) ^ selection.rank_flip;
}

// Lanes from `count` on hold anything.
INLINE Longs load_keys(Source x, Segment segment, long position, int count, Selection selection) {
  if (selection.from_keys) {
    LongLanes lanes = {(Longs)0};
    FOR_FIRST_LANES(lane, count)
    lanes.value[lane] = ((global const long*)x)[segment.start + position + lane];
    return lanes.longs;
  }
  return keys_of(load_ranks(x, segment, position, count, selection),
                 ~((int)position + lane_numbers()));
}

#if GPU
INLINE int count_greater(local const long* keys, int count, long key) {
  int greater = 0;
#pragma unroll 8
  for (int i = 0; i < count; ++i) greater += keys[i] > key;
  return greater;
}

// Each work-item holds KEYS_PER_ITEM keys. Of their maxima, the one in the last place that is kept
// is a threshold, which few other keys pass. A key's place is the number that beat it, so the order
// in which candidates arrive does not matter.
KERNEL void select_keys(Selection selection, INPUT(x), global long* runs) {
  local long maxima[GROUP], candidates[MOST_SELECTED * KEYS_PER_ITEM];
  local long threshold;
  local int candidate_count;
  const int item = get_local_id(0);
  const Segment segment = segment_of(selection);
  long keys[KEYS_PER_ITEM];
  long maximum = LONG_MIN;
  UNROLL for (int i = 0; i < KEYS_PER_ITEM; i += LANES) {
    const long position = segment.begin + i * GROUP + item * LANES;
    const int count = clamp(segment.end - position, 0L, (long)LANES);
    const LongLanes lanes = {load_keys(DATA(x), segment, position, count, selection)};
    FOR_LANES(lane) {
      keys[i + lane] = lane < count ? lanes.value[lane] : LONG_MIN;
      maximum = max(maximum, keys[i + lane]);
    }
  }
  maxima[item] = maximum;
  if (item == 0) {
    threshold = LONG_MIN + 1;
    candidate_count = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (maximum > LONG_MIN && count_greater(maxima, GROUP, maximum) == selection.kept - 1)
    threshold = maximum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < KEYS_PER_ITEM; ++i) {
    if (keys[i] >= threshold) candidates[atomic_inc(&candidate_count)] = keys[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  global long* run = runs + (long)get_group_id(0) * selection.kept;
  for (int i = item; i < candidate_count; i += GROUP) {
    const int place = count_greater(candidates, candidate_count, candidates[i]);
    if (place < selection.kept) run[place] = candidates[i];
  }
  for (int place = candidate_count + item; place < selection.kept; place += GROUP)
    run[place] = LONG_MIN;
}
#else
// Inserts keys into the run. Most vectors have none that beats its last.
KERNEL void select_keys(Selection selection, INPUT(x), global long* runs) {
  const Segment segment = segment_of(selection);
  global long* run = runs + (long)get_group_id(0) * selection.kept;
  const int last = selection.kept - 1;
  for (int place = 0; place <= last; ++place) run[place] = LONG_MIN;
  for (long position = segment.begin; position < segment.end; position += LANES) {
    const int count = min(segment.end - position, (long)LANES);
    if (!selection.from_keys && run[last] > LONG_MIN) {
      const Ints ranks = load_ranks(DATA(x), segment, position, count, selection);
      if (all_exceed(ranks > (int)(run[last] >> 32), -1)) continue;  // true is -1
    }
    const LongLanes lanes = {load_keys(DATA(x), segment, position, count, selection)};
    for (int lane = 0; lane < count; ++lane) {
      const long key = lanes.value[lane];
      if (key <= run[last]) continue;
      int place = last;
      for (; place > 0 && run[place - 1] < key; --place) run[place] = run[place - 1];
      run[place] = key;
    }
  }
}
#endif
