// rope and rope_table. A work-item finds one vector of a token's cosines and sines, and turns
// those pairs in several heads. Further work-items copy the elements that do not turn.
#include "common/reals.cl"
#include "common/walk.cl"
#include "elementwise/waves.cl"

typedef struct {
  // The digits of a work-item's number, lowest first. The last is the batch.
  Divisor vectors, tokens, head_groups;
  long items;
  long heads, heads_in_group, head_size;
  long pairs;
  long batch_stride;  // of the positions, or of a table without any, in tokens
  int adjacent;
  Format x_format, y_format;
} Rope;

typedef struct {
  Index token;  // its index among the positions
  Index start;  // of its first head, in x and in y
  int heads;
  Index first;  // pair, or column for a copy
  int count;    // of those
  bool only_copies;
} Work;

INLINE Work work_of(Index number, Rope rope) {
  const Index vector = take_index(&number, rope.vectors);
  const Index token = take_index(&number, rope.tokens);
  const Index head = take_index(&number, rope.head_groups) * (Index)rope.heads_in_group;
  const Index batch = number;
  const Index pairs = rope.pairs;
  const Index pair_vectors = (pairs + LANES - 1) / LANES;
  Work work;
  work.token = batch * (Index)rope.batch_stride + token;
  work.start = ((batch * (Index)rope.heads + head) * (Index)rope.tokens.value + token) *
               (Index)rope.head_size;
  work.heads = min((Index)rope.heads - head, (Index)rope.heads_in_group);
  work.only_copies = vector >= pair_vectors;
  work.first = work.only_copies ? 2 * pairs + (vector - pair_vectors) * LANES : vector * LANES;
  const Index end = work.only_copies ? (Index)rope.head_size : pairs;
  work.count = min(end - work.first, (Index)LANES);
  return work;
}

INLINE Index head_stride(Rope rope) { return (Index)rope.tokens.value * (Index)rope.head_size; }

INLINE void copy_rest(Source x, Target y, Work work, Rope rope) {
  Index index = work.start + work.first;
  for (int head = 0; head < work.heads; ++head, index += head_stride(rope)) {
    const Floats reals = load_reals(x, index, 1, work.count, rope.x_format);
    store_reals(reals, y, index, 1, work.count, rope.y_format);
  }
}

// x holds the pairs whose angles start at `first_lane`. Oclgrind 21.10 crashes on the same in
// terms of .even and .odd.
INLINE Floats turn_neighbours(Floats x, Floats cosines, Floats sines, int first_lane) {
  const Lanes own = {AS(uint, x)}, of_cos = {AS(uint, cosines)}, of_sin = {AS(uint, sines)};
  Lanes other, cosine, sine;
  FOR_LANES(lane) {
    const int pair = first_lane + lane / 2;
    other.real[lane] = own.real[lane ^ 1];
    cosine.real[lane] = of_cos.real[pair];
    sine.real[lane] = lane % 2 == 0 ? -of_sin.real[pair] : of_sin.real[pair];
  }
  return x * cosine.floats + other.floats * sine.floats;
}

// Either way a head's pairs lie in two vectors: their own halves, or the earlier and the later
// pairs.
typedef struct {
  Index start;  // of the low vector, in the first head
  Index apart;
  int low_count, high_count;
} Halves;

INLINE Halves halves_of(Work work, Rope rope) {
  Halves halves;
  halves.start = work.start + (rope.adjacent ? 2 * work.first : work.first);
  halves.apart = rope.adjacent ? LANES : (Index)rope.pairs;
  halves.low_count = rope.adjacent ? min(2 * work.count, LANES) : work.count;
  halves.high_count = 2 * work.count - halves.low_count;
  return halves;
}

// So many heads are loaded before any is turned.
typedef struct {
  Packed low[HEADS], high[HEADS];
} Heads;

INLINE void load_heads(Heads* heads, Source x, int first, Work work, Rope rope) {
  const Halves halves = halves_of(work, rope);
  const int bytes = width_of(rope.x_format);
  UNROLL for (int i = 0; i < HEADS; ++i) {
    if (first + i >= work.heads) continue;
    const Index index = halves.start + (first + i) * head_stride(rope);
    heads->low[i] = load_packed(x, index, 1, halves.low_count, bytes);
    heads->high[i] = load_packed(x, index + halves.apart, 1, halves.high_count, bytes);
  }
}

// `heads` holds the first ones, which have arrived while the angles were found.
INLINE void turn_pairs(Heads* heads, Source x, Target y, Floats cosines, Floats sines, Work work,
                       Rope rope) {
  const Halves halves = halves_of(work, rope);
  for (int first = 0; first < work.heads; first += HEADS) {
    if (first > 0) load_heads(heads, x, first, work, rope);
    UNROLL for (int i = 0; i < HEADS; ++i) {
      if (first + i >= work.heads) continue;
      Floats low = decode(heads->low[i], rope.x_format);
      Floats high = decode(heads->high[i], rope.x_format);
      if (rope.adjacent) {
        low = turn_neighbours(low, cosines, sines, 0);
        high = turn_neighbours(high, cosines, sines, LANES / 2);
      } else {
        const Floats turned_low = low * cosines - high * sines;
        high = low * sines + high * cosines;
        low = turned_low;
      }
      const Index index = halves.start + (first + i) * head_stride(rope);
      store_reals(low, y, index, 1, halves.low_count, rope.y_format);
      store_reals(high, y, index + halves.apart, 1, halves.high_count, rope.y_format);
    }
  }
}

// A GPU has a program for the dtypes and the pairing of a large tensor.
INLINE Rope as_built(Rope rope) {
#ifdef ADJACENT
  rope.adjacent = ADJACENT;
  rope.x_format.storage = X_STORAGE;
  rope.y_format.storage = Y_STORAGE;
#endif
  return rope;
}

INLINE long position_of(Source positions, Index token, int storage) {
  if (storage == S64) return ((global const long*)positions)[token];
  return ((global const int*)positions)[token];
}

#if COMPUTES
KERNEL void rope_computed(Rope rope, INPUT(x), OUTPUT(y), INPUT(positions), Format position_format,
                          INPUT(frequencies), INPUT(factors), int has_factors, float gain) {
  rope = as_built(rope);
  FOR_EACH_ITEM(item, rope.items) {
    const Work work = work_of(item, rope);
    if (work.only_copies) {
      copy_rest(DATA(x), DATA(y), work, rope);
      continue;
    }
    Heads heads;
    load_heads(&heads, DATA(x), 0, work, rope);
    const float position = position_of(DATA(positions), work.token, position_format.storage);
    Floats angles = position * load_singles(DATA(frequencies), work.first, 1, work.count);
    if (has_factors) {
      const Floats factors = load_singles(DATA(factors), work.first, 1, work.count);
      angles /= lane_numbers() < work.count ? factors : (Floats)1.0f;
    }
    turn_pairs(&heads, DATA(x), DATA(y), gain * wave(angles, COS), gain * wave(angles, SIN), work,
               rope);
  }
}

#endif

#if LOOKS_UP
// `rows` is 0 if there are no positions.
KERNEL void rope_given(Rope rope, INPUT(x), OUTPUT(y), INPUT(positions), Format position_format,
                       INPUT(cosines), INPUT(sines), Format cos_format, Format sin_format,
                       long rows) {
  rope = as_built(rope);
  FOR_EACH_ITEM(item, rope.items) {
    const Work work = work_of(item, rope);
    if (work.only_copies) {
      copy_rest(DATA(x), DATA(y), work, rope);
      continue;
    }
    Heads heads;
    load_heads(&heads, DATA(x), 0, work, rope);
    Index row = work.token;
    if (rows > 0) {
      row = clamp(position_of(DATA(positions), work.token, position_format.storage), 0L, rows - 1);
    }
    const Index index = row * (Index)rope.pairs + work.first;
    turn_pairs(&heads, DATA(x), DATA(y),
               load_reals(DATA(cosines), index, 1, work.count, cos_format),
               load_reals(DATA(sines), index, 1, work.count, sin_format), work, rope);
  }
}
#endif
