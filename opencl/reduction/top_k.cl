// The greatest keys of each line, in order: bitonic networks on tiles, then merges of sorted runs.
#include "common/keys.cl"
#include "reduction/select.cl"

// Orders pairs that lie `distance` apart, or that mirror each other in blocks of twice that.
// It works on `pairs` pairs, in runs of 2^run_bits keys that start `spacing` apart.
INLINE void order_pairs(local long* keys, int pairs, int run_bits, int spacing, int distance,
                        bool mirrored) {
  for (int pair = get_local_id(0); pair < pairs; pair += GROUP) {
    const int within = pair & ((1 << (run_bits - 1)) - 1);
    const int first = (pair >> (run_bits - 1)) * spacing + 2 * within - (within & (distance - 1));
    const int second = first ^ (mirrored ? 2 * distance - 1 : distance);
    const long a = keys[first];
    const long b = keys[second];
    keys[first] = a > b ? a : b;
    keys[second] = a > b ? b : a;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Cuts each line into segments of `span` elements, and gives the best `kept` keys of each.
// `span` is a power of two, and 2^run_bits the first from `kept` on.
KERNEL void sort_segments(INPUT(x), Format format, int rank_flip, long length, long inner,
                          long first_line, long segments, int span, int run_bits, int kept,
                          global long* runs) {
  local long keys[TILE];
  const long first_segment = get_group_id(0) * (TILE / span);
  const int count = min(segments - first_segment, (long)(TILE / span)) * span;
  const long per_line = (length + span - 1) / span;
  for (int i = get_local_id(0) * LANES; i < count; i += GROUP * LANES) {
    const long segment = first_segment + i / span;
    const long line = first_line + segment / per_line;
    const long position = segment % per_line * span + i % span;
    const int left = clamp(length - position, 0L, (long)LANES);
    Longs vector = LONG_MIN;
    if (left > 0) {
      const Index index = (line / inner * length + position) * inner + line % inner;
      const Packed packed = load_packed(DATA(x), index, inner, left, width_of(format));
      const Ints ranks = ranks_of(packed, format, INT_MAX) ^ rank_flip;
      vector = CONVERT(long, lane_numbers() < left)
                   ? keys_of(ranks, ~((int)position + lane_numbers()))
                   : vector;
    }
    JOIN(vstore, LANES)(vector, 0, keys + i);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int run = 1 << run_bits;
  for (int size = 1; size < run; size *= 2) {
    for (int distance = size; distance > 0; distance /= 2) {
      order_pairs(keys, count / 2, run_bits, run, distance, distance == size);
    }
  }
  // The greater of each key and its mirror in the next run are the best of both, and bitonic.
  for (int gap = run; gap < span; gap *= 2) {
    const int survivors = count / (2 * gap) * run;
    for (int i = get_local_id(0); i < survivors; i += GROUP) {
      const int first = (i >> run_bits) * 2 * gap + (i & (run - 1));
      keys[first] = max(keys[first], keys[(first + gap) ^ (run - 1)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = run / 2; distance > 0; distance /= 2) {
      order_pairs(keys, survivors / 2, run_bits, 2 * gap, distance, false);
    }
  }
  for (int i = get_local_id(0); i < count / span * kept; i += GROUP) {
    runs[first_segment * kept + i] = keys[i / kept * span + i % kept];
  }
}

// Merges each line's runs in pairs. A key's place is its own plus the number that beat it in the
// other run. An odd run out is paired with one of padding.
KERNEL void merge_runs(global const long* runs, global long* merged, long items, long per_line,
                       long length, long kept) {
  const long pairs = (per_line + 1) / 2;
  FOR_EACH_ITEM(item, items) {
    const long pair = item / (2 * length);
    const long run = pair % pairs * 2 + item / length % 2;
    const long place = item % length;
    global const long* line = runs + pair / pairs * per_line * length;
    const long key = run < per_line ? line[run * length + place] : LONG_MIN;
    long beaten_by = 0;
    for (long end = (run ^ 1) < per_line ? length : 0; beaten_by < end;) {
      const long middle = (beaten_by + end) / 2;
      const long other = line[(run ^ 1) * length + middle];
      if (other > key || (other == key && run % 2 == 1)) {
        beaten_by = middle + 1;
      } else {
        end = middle;
      }
    }
    if (place + beaten_by < kept) merged[pair * kept + place + beaten_by] = key;
  }
}

// The items are the outputs of every outer index that has a line from `first_line` to `end_line`.
KERNEL void write_top_k(global const long* keys, INPUT(x), OUTPUT(values), OUTPUT(indices),
                        int bytes, long items, long length, long k, long inner, long first_line,
                        long end_line) {
  const long first_item = first_line == 0 ? 0 : first_line / inner * k * inner;
  FOR_EACH_ITEM(number, items) {
    const long item = first_item + number;
    const long column = item % inner;
    const long outer = item / inner / k;
    const long line = outer * inner + column;
    if (line < first_line || line >= end_line) continue;
    const int position = position_in(keys[(line - first_line) * k + item / inner % k]);
    const uint word = load_word(DATA(x), (outer * length + position) * inner + column, bytes);
    store_word(word, DATA(values), item, bytes);
    store_word(position, DATA(indices), item, 4);
  }
}
