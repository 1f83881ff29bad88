// Fused attention for CPUs, with an online softmax. The lanes of a vector are 16 queries, so both
// products broadcast keys and values over them, and the softmax needs no step across lanes.

#define LANES 16
#include "attention/masking.cl"

#define MAX_SIZE 256
#define VECTORS 4  // of queries, which share each conversion of keys and values
#define KEYS 48
#define AT_ONCE 6  // vectors of sums in registers
#define ROW (MAX_SIZE + 16)

// Converts rows to floats, and clears what the last group of AT_ONCE reads beyond them.
static void pack(Source data, long first_row, int rows, int size, int storage, float to[][ROW]) {
  for (int i = 0; i < (rows + AT_ONCE - 1) / AT_ONCE * AT_ONCE; ++i) {
    for (int j = 0; j < size + AT_ONCE; j += 16) {
      const bool present = i < rows && j < size;
      *(float16*)(to[i] + j) =
          present ? load_cached(data, (first_row + i) * size + j, size - j, storage, false)
                  : (float16)0.0f;
    }
  }
}

// sums[i] = the sum over steps of scalars[i * apart + step * step_apart] * vectors[step].
INLINE void multiply(const float* scalars, int apart, int step_apart, const float16* vectors,
                     int steps, float16* sums) {
#pragma unroll
  for (int i = 0; i < AT_ONCE; ++i) sums[i] = 0.0f;
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i)
      sums[i] += scalars[i * apart + step * step_apart] * vectors[step];
  }
}

// For x <= 0 or NaN, within 2 ulp, and 0 where the result would be subnormal. PoCL's own exp2
// takes longer than both products.
INLINE float16 weight_of(float16 x) {
  const float16 rounded = x + 0x1.8p23f;
  const float16 f = x - (rounded - 0x1.8p23f);
  // The Taylor series of 2^f, whose next term is below 2^-27 for |f| <= 1/2.
  float16 series = 1.5252734e-5f * f + 1.5403530e-4f;
  series = series * f + 1.3333558e-3f;
  series = series * f + 9.6181291e-3f;
  series = series * f + 5.5504109e-2f;
  series = series * f + 2.4022651e-1f;
  series = series * f + 6.9314718e-1f;
  series = series * f + 1.0f;
  return x < -126.0f ? (float16)0.0f : series * as_float16((as_uint16(rounded) + 127u) << 23);
}

typedef struct {
  float16 queries[MAX_SIZE];
  float16 sums[MAX_SIZE + AT_ONCE];
  float16 maximum;
  float16 total;
} Progress;

// What turns a vector's products with a tile's keys into logits.
#if MASKED
typedef struct {
  const Sight* sight;
  const Masking* masking;
  Source mask;
  int first_key;  // of the tile
} Scoring;
#define LOGITS(products, key)                                                                  \
  logits_of(products, scoring.first_key + (key), shape->keys, scoring.sight, *scoring.masking, \
            scoring.mask)
#else
typedef int16 Scoring;  // the last key in the tile that each query sees
#define LOGITS(products, key) ((key) <= scoring ? (products) * shape->scale : (float16)(-INFINITY))
#endif

static void attend(const Shape* shape, Progress* progress, Scoring scoring, int count,
                   const float* keys, const float* values) {
  float16 weights[KEYS];
  float16 sums[AT_ONCE];
  float16 highest = progress->maximum;
  for (int key = 0; key < count; key += AT_ONCE) {
    multiply(keys + key * ROW, ROW, 1, progress->queries, shape->key_size, sums);
#if !MASKED
#pragma unroll
#endif
    for (int i = 0; i < AT_ONCE; ++i) {
      const float16 score = LOGITS(sums[i], key + i);
      highest = score > highest ? score : highest;
      weights[key + i] = score;
    }
  }
  const float16 shift = SHIFT_FOR(highest);
  const float16 decay = weight_of(progress->maximum - shift);
  float16 total = 0.0f;
  for (int key = 0; key < count; ++key) {
    weights[key] = weight_of(weights[key] - shift);
    total += weights[key];
  }
  progress->maximum = highest;
  progress->total = progress->total * decay + total;
  for (int column = 0; column < shape->value_size; column += AT_ONCE) {
    multiply(values + column, 1, ROW, weights, count, sums);
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      progress->sums[column + i] = progress->sums[column + i] * decay + sums[i];
    }
  }
}

kernel void attention_lanes(ATTENTION_PARAMETERS MASKING_PARAMETERS) {
  Progress progress[VECTORS];
  float keys[KEYS][ROW] __attribute__((aligned(64)));
  float values[KEYS][ROW] __attribute__((aligned(64)));
  Block block = block_of(shape, 16 * VECTORS);
#if MASKED
  Sight sights[VECTORS];
  const int first_key = narrow_keys(&block, masking);
#else
  const int first_key = 0;
#endif
  const int vectors = (block.queries + 15) / 16;

  for (int i = 0; i < vectors; ++i) {
    const int count = min(block.queries - 16 * i, 16);
    pack(DATA(q), block.query_row + 16 * i, count, shape.key_size, shape.storage, keys);
    for (int j = 0; j < shape.key_size; ++j) {
      float* lanes = (float*)&progress[i].queries[j];
      for (int lane = 0; lane < 16; ++lane) lanes[lane] = lane < count ? keys[lane][j] : 0.0f;
    }
    for (int j = 0; j < shape.value_size + AT_ONCE; ++j) progress[i].sums[j] = 0.0f;
#if MASKED
    // The sink is the first logit. The weight of one at -inf decays to 0.
    find_sight(sights + i, block, 16 * i, masking, DATA(sinks));
    progress[i].maximum = sights[i].sink;
    progress[i].total = 1.0f;
#else
    progress[i].maximum = -INFINITY;
    progress[i].total = 0.0f;
#endif
  }

  const int16 lanes = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (int key = first_key; key < block.keys; key += KEYS) {
    const int count = min(block.keys - key, KEYS);
    pack(DATA(k), block.key_row + key, count, shape.key_size, KEY_STORAGE, keys);
    pack(DATA(v), block.key_row + key, count, shape.value_size, VALUE_STORAGE, values);
    for (int i = 0; i < vectors; ++i) {
#if MASKED
      if (!any((sights[i].first_key < key + count) & (sights[i].end_key > key))) continue;
      const Scoring scoring = {sights + i, &masking, DATA(mask), key};
      attend(&shape, progress + i, scoring, count, keys[0], values[0]);
#else
      const int16 last_key =
          shape.causal ? min(block.query + 16 * i - key + lanes, count - 1) : (int16)(count - 1);
      if (last_key.sf >= 0) attend(&shape, progress + i, last_key, count, keys[0], values[0]);
#endif
    }
  }

  for (int i = 0; i < vectors; ++i) {
    for (int j = 0; j < shape.value_size; ++j) {
      float results[16];
      vstore16(QUOTIENT(progress[i].sums[j], progress[i].total), 0, results);
      for (int lane = 0; lane < min(block.queries - 16 * i, 16); ++lane) {
        store_float(results[lane], DATA(y),
                    (block.query_row + 16 * i + lane) * shape.value_size + j, shape.y_storage,
                    false);
      }
    }
  }
}
