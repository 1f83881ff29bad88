// The online softmax on the accumulators of NVIDIA's tensor cores. A warp holds 16 rows by KEYS
// scores and by VALUE_WIDTH sums. A lane has two of those rows, and two of every 8 columns.
//
// With MASK_RUNS, keys lie in a tile in such an order that a lane has runs of 8 neighbours, and it
// loads their part of the mask at once. FUSES_SCALE leaves the scale to the weights' exponents.

#define LANES 8
#include "attention/parts.cl"

#define LANE_SCORES (KEYS / 4)  // in each of its rows
#define RUN 8

typedef uint Scores[KEYS / 8][4];
typedef uint Sums[VALUE_WIDTH / 8][4];
// The i-th accumulator of a lane's first or second row.
#define AT(accumulators, row, i) (accumulators)[(i) / 2][2 * (row) + (i) % 2]

INLINE uint lane_number() { return (uint)get_local_id(0) % 32; }
INLINE int lane_row(int row) { return lane_number() / 4 + 8 * row; }
INLINE int lane_column() { return lane_number() % 4 * 2; }

// Each bit of the column moves on its own, so the keys of two parts of a column add up.
INLINE uint key_at(uint column) {
  if (!MASK_RUNS) return column;
  return column / 32 * 32 + column % 8 / 2 * RUN + column % 32 / 8 * 2 + column % 2;
}

// Counted from that of the lane's first score.
INLINE int key_of_score(int i) { return key_at(i / 2 * 8 + i % 2); }

// For a group that copies its own tiles.
INLINE void await_tile() {
  commit_copies();
  AWAIT_COPIES(0);
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Of a lane's two rows.
typedef struct {
  Sight sights[2];
  float maxima[2];
  float totals[2];  // of this lane's columns
  float decays[2];  // what the sums have yet to be multiplied by
  uint4 runs[2][(KEYS + 31) / 32][2];
} Softmax;

INLINE void start_softmax(Softmax* softmax, Task task, int first_row, Shape shape, Masking masking,
                          Source sinks) {
  UNROLL for (int row = 0; row < 2; ++row) {
    const Query query = query_of(task, first_row + lane_row(row), shape);
    softmax->sights[row] = sight_of(query, shape, masking);
    softmax->maxima[row] = sink_of(query, task, masking, sinks);
    softmax->totals[row] = lane_column() == 0 ? 1.0f : 0.0f;
  }
}

// Comes before the scores are awaited.
INLINE void fetch_runs(Softmax* softmax, int first_key, Shape shape, Masking masking, Source mask) {
  if (!MASK_RUNS) return;
  const int bytes = bytes_of(masking.mask_storage);
  UNROLL for (int i = 0; i < 2 * KEYS / 32; ++i) {
    const int key = min(first_key + 32 * (i / 2) + (int)key_at(lane_column()), shape.keys - RUN);
    const Source from = mask + (softmax->sights[i % 2].mask_row + key) * bytes;
    uint4* run = softmax->runs[i % 2][i / 2];
    if (bytes == 1) run[0].xy = *(global const uint2*)from;
    if (bytes >= 2) run[0] = *(global const uint4*)from;
    if (bytes == 4) run[1] = *(global const uint4*)(from + 16);
  }
}

// As load_mask gives it.
INLINE float element_of_run(const uint4* run, int i, int storage) {
  const uint words[RUN] = {run[0].x, run[0].y, run[0].z, run[0].w,
                           run[1].x, run[1].y, run[1].z, run[1].w};
  if (storage == U8) return as_float(words[i / 4] & 0xffu << i % 4 * 8);
  if (storage == F32) return as_float(words[i]);
  const ushort bits = words[i / 2] >> i % 2 * 16;
  return storage == F16 ? from_f16(bits) : from_bf16(bits);
}

INLINE void apply_mask(Scores scores, const Softmax* softmax, int lane_key, Shape shape,
                       Masking masking, Source mask, int storage) {
  masking.mask_storage = storage;
  UNROLL for (int row = 0; row < 2; ++row) {
    UNROLL for (int i = 0; i < LANE_SCORES; ++i) {
#if MASK_RUNS
      const float element = element_of_run(softmax->runs[row][i / RUN], i % RUN, storage);
#else
      const float element = load_mask(mask, softmax->sights[row].mask_row,
                                      lane_key + key_of_score(i), shape, masking);
#endif
      AT(scores, row, i) = as_uint(with_mask(as_float(AT(scores, row, i)), element, masking));
    }
  }
}

INLINE bool is_any_in_warp(bool condition) {
  uint lanes;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                   : "=r"(lanes)
                   : "r"((uint)condition));
  return lanes != 0;
}

INLINE void hide_by_position(Scores scores, const Sight* sights, int first_key, Shape shape) {
  // The second row's token is no earlier than the first's.
  if (!is_any_in_warp(first_key < sights[1].first_key || first_key + KEYS > sights[0].end_key)) {
    return;
  }
  __asm__ volatile("");  // keeps the branch, which most tiles take, from becoming selects
  const int lane_key = first_key + key_at(lane_column());
  UNROLL for (int row = 0; row < 2; ++row) {
    const int first = shape.window == 0 ? 0 : sights[row].first_key - lane_key;
    const int end = sights[row].end_key - lane_key;
    UNROLL for (int i = 0; i < LANE_SCORES; ++i) {
      if (key_of_score(i) < first || key_of_score(i) >= end)
        AT(scores, row, i) = as_uint(-INFINITY);
    }
  }
}

INLINE float highest_of_row(Scores scores, int row) {
  float highs[2] = {as_float(AT(scores, row, 0)), as_float(AT(scores, row, 1))};
  UNROLL for (int i = 2; i < LANE_SCORES; ++i) {
    highs[i % 2] = fmax(highs[i % 2], as_float(AT(scores, row, i)));
  }
  float highest = fmax(highs[0], highs[1]);
  highest = fmax(highest, exchange_float(highest, 1));
  return fmax(highest, exchange_float(highest, 2));
}

// Right unless all scores are negative. Hopper compares three integers at once, but only two
// floats.
INLINE float highest_by_bits(Scores scores, int row) {
  int highest = max(as_int(AT(scores, row, 0)), as_int(AT(scores, row, 1)));
  UNROLL for (int i = 2; i < LANE_SCORES; ++i) {
    __asm__("max.s32 %0, %0, %1;" : "+r"(highest) : "r"(AT(scores, row, i)));
  }
  highest = max(highest, as_int(exchange(highest, 1)));
  return as_float(max(highest, as_int(exchange(highest, 2))));
}

INLINE void find_highest(Scores scores, float* highest) {
#if HOPPER
  UNROLL for (int row = 0; row < 2; ++row) highest[row] = highest_by_bits(scores, row);
  if (!is_any_in_warp((as_int(highest[0]) | as_int(highest[1])) < 0)) return;
#endif
  UNROLL for (int row = 0; row < 2; ++row) highest[row] = highest_of_row(scores, row);
}

INLINE void weigh_row(Scores scores, Softmax* softmax, int row, float highest, float scale) {
  highest = fmax(highest * scale, softmax->maxima[row]);
  const float shift = SHIFT_FOR(highest);
  softmax->decays[row] = quick_exp2(softmax->maxima[row] - shift);
  softmax->maxima[row] = highest;
  softmax->totals[row] *= softmax->decays[row];
  UNROLL for (int i = 0; i < LANE_SCORES; ++i) {
    const float weight = quick_exp2(fma(as_float(AT(scores, row, i)), scale, -shift));
    softmax->totals[row] += weight;
    AT(scores, row, i) = as_uint(weight);
  }
}

INLINE void find_scores(Scores products, Masking masking) {
  UNROLL for (int i = 0; i < 2 * LANE_SCORES; ++i) {
    products[i / 4][i % 4] = as_uint(score_of(as_float(products[i / 4][i % 4]), masking));
  }
}

// Turns a tile's products into weights. Each choice is made once, and not for every score.
INLINE void weigh(Scores scores, Softmax* softmax, int first_key, Shape shape, Masking masking,
                  Source mask) {
  if (masking.cap != 0.0f) {
    find_scores(scores, masking);
  } else if (!FUSES_SCALE) {
    masking.cap = 0.0f;
    find_scores(scores, masking);
  }
  const int lane_key = first_key + key_at(lane_column());
  const int storage = masking.mask_storage;
  if (storage == U8) {
    apply_mask(scores, softmax, lane_key, shape, masking, mask, U8);
  } else if (storage == F32) {
    apply_mask(scores, softmax, lane_key, shape, masking, mask, F32);
  } else if (storage != ABSENT) {
    apply_mask(scores, softmax, lane_key, shape, masking, mask, storage == F16 ? F16 : BF16);
  }
  hide_by_position(scores, softmax->sights, first_key, shape);
  float highest[2];
  find_highest(scores, highest);
  UNROLL for (int row = 0; row < 2; ++row) {
    weigh_row(scores, softmax, row, highest[row], FUSES_SCALE ? masking.scale : 1.0f);
  }
}

// Those of a lane's columns become those of its rows.
INLINE void join_totals(Softmax* softmax) {
  UNROLL for (int row = 0; row < 2; ++row) {
    softmax->totals[row] += exchange_float(softmax->totals[row], 1);
    softmax->totals[row] += exchange_float(softmax->totals[row], 2);
  }
}

INLINE void scale_sums(Sums sums, const float* factors) {
  UNROLL for (int i = 0; i < VALUE_WIDTH / 2; ++i) {
    sums[i / 4][i % 4] = as_uint(as_float(sums[i / 4][i % 4]) * factors[i % 4 / 2]);
  }
}

INLINE uint pack_words(const uint* words) {
  return pack_pair(as_float(words[0]), as_float(words[1]), A_STORAGE);
}

// Two fragments of weights, rounded, are laid out just as the first operand of an mma.
INLINE void round_weights(Scores weights, uint4* rounded) {
  UNROLL for (int step = 0; step < KEYS / 16; ++step) {
    const uint* left = weights[2 * step];
    const uint* right = weights[2 * step + 1];
    rounded[step] =
        (uint4)(pack_words(left), pack_words(left + 2), pack_words(right), pack_words(right + 2));
  }
}
