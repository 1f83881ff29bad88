// Fused attention of up to ROWS queries, for any GPU. Keys and values go straight from memory to
// registers: a team of TEAM work-items shares each, 8 elements apiece, and takes ITEM_KEYS of a
// tile. The lanes of a vector of Rows are the queries.

#define LANES 8
#include "attention/parts.cl"
#include "attention/pieces.cl"

#define TEAMS (ITEMS / TEAM)
#define KEYS (TEAMS * ITEM_KEYS)
#define TEAM_PITCH (TEAM | 1)  // keeps neighbouring keys in different banks
#define ROW_ITEMS (ITEMS / ROWS)
#define ITEM_SCORES ((KEYS + ROW_ITEMS - 1) / ROW_ITEMS)

#if ROWS == 1
typedef float Rows;
#else
typedef JOIN(float, ROWS) Rows;
#endif

typedef union {
  Rows all;
  float each[ROWS];
} RowLanes;

INLINE int own_team() { return (uint)get_local_id(0) / TEAM; }
INLINE int own_member() { return (uint)get_local_id(0) % TEAM; }
INLINE bool has_team() { return ITEMS % TEAM == 0 || own_team() < TEAMS; }
// Of the tile.
INLINE int team_key(int i) { return own_team() + i * TEAMS; }

INLINE void fetch_tile(Piece* pieces, Source data, int size, int storage, Task task, int key,
                       Shape shape) {
  const long bytes = row_bytes(size, storage);
  const Source first = data + key_row_of(task, key + own_team(), shape) * bytes;
  const int keys_left = has_team() ? task.end_key - key - own_team() : 0;
  UNROLL for (int i = 0; i < ITEM_KEYS; ++i) {
    fetch_piece(pieces + i, first + i * TEAMS * bytes, i * TEAMS < keys_left, 8 * own_member(),
                size, storage);
  }
}

INLINE void load_queries(Rows* queries, Source q, Task task, Shape shape) {
  RowLanes lanes[8];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    Piece piece;
    const Source from =
        q + query_of(task, row, shape).row * row_bytes(shape.key_size, shape.storage);
    fetch_piece(&piece, from, true, 8 * own_member(), shape.key_size, shape.storage);
    UNROLL for (int i = 0; i < 8; ++i) lanes[i].each[row] = element_of(&piece, i, shape.storage);
  }
  UNROLL for (int i = 0; i < 8; ++i) queries[i] = lanes[i].all;
}

// Leaves each member's share of a key's products in `shares`, as [key][member].
INLINE void multiply_keys(const Rows* queries, const Piece* keys, local Rows* shares, Shape shape) {
  if (!has_team()) return;
  UNROLL for (int i = 0; i < ITEM_KEYS; ++i) {
    Rows share = queries[0] * element_of(keys + i, 0, shape.key_storage);
    UNROLL for (int j = 1; j < 8; ++j) {
      share += queries[j] * element_of(keys + i, j, shape.key_storage);
    }
    shares[team_key(i) * TEAM_PITCH + own_member()] = share;
  }
}

// For the softmax a work-item has one row, and every ROW_ITEMS-th key.
typedef struct {
  Sight sight;
  float maximum;
  float total;  // of its own keys
} Softmax;

INLINE int own_row() { return (uint)get_local_id(0) % ROWS; }
INLINE int own_key(int i) { return (uint)get_local_id(0) / ROWS + i * ROW_ITEMS; }
INLINE bool has_key(int i) { return KEYS % ROW_ITEMS == 0 || own_key(i) < KEYS; }

// The quads of a table of a number for each work-item, in which those of a row lie together.
#define ROW_QUADS ((min(KEYS, ROW_ITEMS) + 3) / 4)
#define TABLE_PITCH (ROW_ITEMS / 4 + 1)

INLINE void enter(float number, local float4* table) {
  ((local float*)(table + own_row() * TABLE_PITCH))[own_key(0)] = number;
}

INLINE void find_logits(float* logits, const float* elements, local const float* shares,
                        Sight sight, int key, Masking masking) {
  UNROLL for (int i = 0; i < ITEM_SCORES; ++i) {
    logits[i] = -INFINITY;
    if (!has_key(i) || !is_in_sight(key + own_key(i), sight)) continue;
    float halves[2] = {0.0f, 0.0f};
    UNROLL for (int member = 0; member < TEAM; ++member) {
      halves[member % 2] += shares[(own_key(i) * TEAM_PITCH + member) * ROWS + own_row()];
    }
    logits[i] = score_of(halves[0] + halves[1], masking);
    if (masking.mask_storage != ABSENT) logits[i] = with_mask(logits[i], elements[i], masking);
  }
}

// Writes the weights of the keys, and after them what the sums must be multiplied by.
INLINE void weigh(const float* logits, Softmax* softmax, local float4* table,
                  local float* weights) {
  float highest = softmax->maximum;
  UNROLL for (int i = 0; i < ITEM_SCORES; ++i) highest = fmax(highest, logits[i]);
  enter(highest, table);
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 highs = highest;
  UNROLL for (int i = 0; i < ROW_QUADS; ++i) highs =
      fmax(highs, table[own_row() * TABLE_PITCH + i]);
  highest = fmax(fmax(highs.x, highs.y), fmax(highs.z, highs.w));
  const float decay = POWER_OF_2(softmax->maximum - SHIFT_FOR(highest));
  softmax->maximum = highest;
  softmax->total *= decay;
  if (own_key(0) == 0) weights[KEYS * ROWS + own_row()] = decay;
  UNROLL for (int i = 0; i < ITEM_SCORES; ++i) {
    if (!has_key(i)) continue;
    const float weight = POWER_OF_2(logits[i] - SHIFT_FOR(highest));
    softmax->total += weight;
    weights[own_key(i) * ROWS + own_row()] = weight;
  }
}

INLINE void add_values(Rows* sums, const Piece* values, local const Rows* weights, Shape shape) {
  if (!has_team()) return;
  UNROLL for (int j = 0; j < 8; ++j) sums[j] *= weights[KEYS];
  UNROLL for (int i = 0; i < ITEM_KEYS; ++i) {
    const Rows weight = weights[team_key(i)];
    UNROLL for (int j = 0; j < 8; ++j) {
      sums[j] += weight * element_of(values + i, j, shape.value_storage);
    }
  }
}

// Adds up the teams' sums, which go through `quads` as [row][half of a piece][work-item].
INLINE void finish(const Rows* sums, Softmax softmax, local float4* quads, local float4* table,
                   Task task, Shape shape, Results results) {
  RowLanes lanes[8];
  UNROLL for (int j = 0; j < 8; ++j) lanes[j].all = sums[j];
  UNROLL for (int i = 0; i < 2 * ROWS; ++i) {
    const RowLanes* four = lanes + i % 2 * 4;
    quads[i * ITEMS + get_local_id(0)] = (float4)(four[0].each[i / 2], four[1].each[i / 2],
                                                  four[2].each[i / 2], four[3].each[i / 2]);
  }
  enter(softmax.total, table);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own_row() >= task.rows) return;

  float4 totals = 0.0f;
  UNROLL for (int i = 0; i < ROW_QUADS; ++i) totals += table[own_row() * TABLE_PITCH + i];
  const float total = (totals.x + totals.y) + (totals.z + totals.w);
  const long row = query_of(task, own_row(), shape).row;
  for (int quad = own_key(0); 4 * quad < shape.value_size; quad += ROW_ITEMS) {
    local const float4* of_teams = quads + (2 * own_row() + quad % 2) * ITEMS + quad / 2;
    Quad four = {(float4)0.0f, softmax.maximum, total};
    UNROLL for (int team = 0; team < TEAMS; ++team) four.sums += of_teams[team * TEAM];
    store_quad(results, four, row, 4 * quad, task.split, shape);
  }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_streamed(
    ATTENTION_PARAMETERS) {
  local Rows shares[LARGER(KEYS * TEAM_PITCH, 8 * ITEMS)] __attribute__((aligned(32)));
  local Rows weights[KEYS + 1];
  local float4 table[ROWS * TABLE_PITCH];
  specialize(&shape, &masking);
  const Task task = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
  Piece keys[ITEM_KEYS];
  Piece values[ITEM_KEYS];
  fetch_tile(keys, DATA(k), shape.key_size, shape.key_storage, task, task.first_key, shape);
  Rows queries[8];
  load_queries(queries, DATA(q), task, shape);
  const Query query = query_of(task, own_row(), shape);
  Softmax softmax = {sight_of(query, shape, masking), sink_of(query, task, masking, DATA(sinks)),
                     own_key(0) == 0 ? 1.0f : 0.0f};
  Rows sums[8];
  UNROLL for (int j = 0; j < 8; ++j) sums[j] = 0.0f;

  int key = task.first_key;
#pragma unroll 1
  do {
    float elements[ITEM_SCORES] = {0};
    UNROLL for (int i = 0; i < ITEM_SCORES; ++i) {
      if (masking.mask_storage == ABSENT) continue;
      elements[i] = load_mask(DATA(mask), softmax.sight.mask_row, key + own_key(i), shape, masking);
    }
    fetch_tile(values, DATA(v), shape.value_size, shape.value_storage, task, key, shape);
    multiply_keys(queries, keys, shares, shape);
    fetch_tile(keys, DATA(k), shape.key_size, shape.key_storage, task, key + KEYS, shape);
    barrier(CLK_LOCAL_MEM_FENCE);
    float logits[ITEM_SCORES];
    find_logits(logits, elements, (local const float*)shares, softmax.sight, key, masking);
    weigh(logits, &softmax, table, (local float*)weights);
    barrier(CLK_LOCAL_MEM_FENCE);
    add_values(sums, values, weights, shape);
    key += KEYS;
  } while (key < task.end_key);
  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  finish(sums, softmax, (local float4*)shares, table, task, shape, results);
  join_if_last(results, counters, task, shape, get_local_id(0), ITEMS);
}
