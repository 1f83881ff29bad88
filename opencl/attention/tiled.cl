// Fused attention for GPUs, with an online softmax. A work-group is DOWN by ACROSS work-items, 16
// by 16 where there is room, and each holds 4 x 4 scores and 4 x 4 COLUMN_QUADS outputs. A SLICE of
// the key size, or of the keys for the second product, lies in local memory at a time.

#define LANES 4
#include "attention/masking.cl"
#include "common/places.cl"

#define ITEMS (DOWN * ACROSS)
#define QUERIES (4 * DOWN)
#define KEYS (4 * ACROSS)
#define QUERY_PITCH (DOWN + 1)
#define KEY_PITCH (ACROSS + 1)
#define SLICE_QUADS (SLICE / 4)
// How many quads of a slice one work-item fetches. For values it is as many as for keys.
#define QUERY_FETCHES (SLICE / ACROSS)
#define KEY_FETCHES (SLICE / DOWN)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// Puts the quad with this number in a slice in local memory, as [step][row].
INLINE void stash_transposed(float4 quad, int number, local float4* slice, int pitch) {
  local float* to = (local float*)(slice + number % SLICE_QUADS * 4 * pitch) + number / SLICE_QUADS;
  to[0] = quad.x;
  to[4 * pitch] = quad.y;
  to[8 * pitch] = quad.z;
  to[12 * pitch] = quad.w;
}

INLINE float4 fetch(Source data, long first_row, int row, int rows, int column, int size,
                    int storage) {
  if (row >= rows || column >= size) return 0.0f;
  return load_cached(data, (first_row + row) * size + column, size - column, storage, ALIGNED);
}

INLINE void add_outer_product(float4 queries, float4 others, float4* sums) {
  sums[0] += queries * others.x;
  sums[1] += queries * others.y;
  sums[2] += queries * others.z;
  sums[3] += queries * others.w;
}

// In every vector of scores or sums, the lanes are a work-item's four queries.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_tiled(
    ATTENTION_PARAMETERS MASKING_PARAMETERS) {
  // Queries and keys, and then values.
  local float4 slices[SLICE * LARGER(QUERY_PITCH + KEY_PITCH, COLUMN_QUADS * ACROSS)];
  local float4 weights[KEYS * QUERY_PITCH];
  local float4 parts[ACROSS * QUERY_PITCH];
  local float4* const key_slice = slices + SLICE * QUERY_PITCH;
#ifdef STORAGE
  shape.storage = STORAGE;
#endif
  Block block = block_of(shape, QUERIES);
  const int item = get_local_id(0);
  const int down = place_down(DOWN, ACROSS);
  const int across = place_across(DOWN, ACROSS);
  const int first_column = get_group_id(1) * KEYS * COLUMN_QUADS;
#if MASKED
  const int first_key = narrow_keys(&block, masking);
  Sight sight;
  find_sight(&sight, block, 4 * down, masking, DATA(sinks));
  // The sink is the first logit. The weight of one at -inf decays to 0.
  float4 maximum = sight.sink;
  float4 total = across == 0 ? 1.0f : 0.0f;
#else
  const int first_key = 0;
  const int4 query = block.query + 4 * down + (int4)(0, 1, 2, 3);
  const int4 last_key = shape.causal ? min(query, shape.keys - 1) : (int4)(shape.keys - 1);
  float4 maximum = -INFINITY;
  float4 total = 0.0f;
#endif
  float4 sums[4 * COLUMN_QUADS];
  UNROLL for (int j = 0; j < 4 * COLUMN_QUADS; ++j) sums[j] = 0.0f;

  for (int key = first_key; key < block.keys; key += KEYS) {
    float4 scores[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int depth = 0; depth < shape.key_size; depth += SLICE) {
      const int column = depth + item % SLICE_QUADS * 4;
      float4 q_quads[QUERY_FETCHES];
      float4 k_quads[KEY_FETCHES];
      UNROLL for (int i = 0; i < QUERY_FETCHES; ++i) {
        q_quads[i] = fetch(DATA(q), block.query_row, (item + i * ITEMS) / SLICE_QUADS,
                           block.queries, column, shape.key_size, shape.storage);
      }
      UNROLL for (int i = 0; i < KEY_FETCHES; ++i) {
        k_quads[i] = fetch(DATA(k), block.key_row, key + (item + i * ITEMS) / SLICE_QUADS,
                           block.keys, column, shape.key_size, KEY_STORAGE);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int i = 0; i < QUERY_FETCHES; ++i) {
        stash_transposed(q_quads[i], item + i * ITEMS, slices, QUERY_PITCH);
      }
      UNROLL for (int i = 0; i < KEY_FETCHES; ++i) {
        stash_transposed(k_quads[i], item + i * ITEMS, key_slice, KEY_PITCH);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int step = 0; step < SLICE; ++step) {
        add_outer_product(slices[step * QUERY_PITCH + down], key_slice[step * KEY_PITCH + across],
                          scores);
      }
    }

    float4 highest = maximum;
    UNROLL for (int j = 0; j < 4; ++j) {
#if MASKED
      scores[j] =
          logits_of(scores[j], key + 4 * across + j, shape.keys, &sight, masking, DATA(mask));
#else
      scores[j] = key + 4 * across + j <= last_key ? scores[j] * shape.scale : (float4)(-INFINITY);
#endif
      highest = fmax(highest, scores[j]);
    }
    parts[across * QUERY_PITCH + down] = highest;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int other = 0; other < ACROSS; ++other) highest =
        fmax(highest, parts[other * QUERY_PITCH + down]);
    const float4 shift = SHIFT_FOR(highest);
    const float4 decay = exp2(maximum - shift);
    maximum = highest;
    total *= decay;
    UNROLL for (int j = 0; j < 4 * COLUMN_QUADS; ++j) sums[j] *= decay;
    UNROLL for (int j = 0; j < 4; ++j) {
      const float4 weight = exp2(scores[j] - shift);
      total += weight;
      weights[(4 * across + j) * QUERY_PITCH + down] = weight;
    }

    for (int first = 0; first < min(KEYS, block.keys - key); first += SLICE) {
      float4 v_quads[COLUMN_QUADS][KEY_FETCHES];
      UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
        UNROLL for (int i = 0; i < KEY_FETCHES; ++i) {
          v_quads[j][i] =
              fetch(DATA(v), block.key_row, key + first + item / ACROSS + i * DOWN, block.keys,
                    first_column + j * KEYS + item % ACROSS * 4, shape.value_size, VALUE_STORAGE);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
        UNROLL for (int i = 0; i < KEY_FETCHES; ++i) {
          slices[j * SLICE * ACROSS + i * ITEMS + item] = v_quads[j][i];
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int step = 0; step < SLICE; ++step) {
        const float4 weight = weights[(first + step) * QUERY_PITCH + down];
        UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
          add_outer_product(weight, slices[(j * SLICE + step) * ACROSS + across], sums + 4 * j);
        }
      }
    }
  }

  parts[across * QUERY_PITCH + down] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  total = 0.0f;
  UNROLL for (int other = 0; other < ACROSS; ++other) total += parts[other * QUERY_PITCH + down];
  const Format format = {shape.y_storage, 0, 1.0f, 1.0f};
  UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
    const int column = first_column + j * KEYS + 4 * across;
    float results[4][4];
    UNROLL for (int i = 0; i < 4; ++i) vstore4(QUOTIENT(sums[4 * j + i], total), 0, results[i]);
    UNROLL for (int i = 0; i < 4; ++i) {
      if (4 * down + i >= block.queries || column >= shape.value_size) continue;
      store_reals((float4)(results[0][i], results[1][i], results[2][i], results[3][i]), DATA(y),
                  (block.query_row + 4 * down + i) * shape.value_size + column,
                  shape.value_size - column, format, ALIGNED);
    }
  }
}
