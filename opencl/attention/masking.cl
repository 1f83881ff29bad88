// What a program with MASKED adds to attention: a mask, a window, a cap, sinks, and keys and values
// of their own storage. There the queries of all heads that share their keys count as one head's.
#include "attention/shape.cl"
#include "layer/vectors.cl"

#if !MASKED
#define MASKING_PARAMETERS
#define KEY_STORAGE shape.storage
#define VALUE_STORAGE shape.storage
#define load_cached load_floats
#define QUOTIENT(sums, total) ((sums) / (total))
#else
#define MASKING_PARAMETERS , INPUT(mask), INPUT(sinks), Masking masking
#define KEY_STORAGE masking.key_storage
#define VALUE_STORAGE masking.value_storage
#define QUOTIENT(sums, total) ((total) == 0.0f ? (Floats)masking.of_no_keys : (sums) / (total))

#define ABSENT (-1)
#define Q8_0 (-2)

// See masking.h.
typedef struct {
  long mask_batch_stride;
  long mask_head_stride;
  long mask_token_stride;
  int mask_key_stride;
  int mask_storage;
  int sinks_storage;
  int key_storage;
  int value_storage;
  int heads;
  int tokens;
  int causal;
  int offset;
  int window;
  float product_scale;
  float cap;
  float of_no_keys;
} Masking;

// A row of blocks is whole vectors, and none of those lies in two blocks.
INLINE Floats load_cached(Source from, long index, int count, int storage, bool aligned) {
  if (storage != Q8_0) return load_floats(from, index, count, storage, aligned);
  const Source block = from + index / 32 * 34;
  const float scale = from_f16(upsample(block[1], block[0]));
  return LANED(load_float)(block + 2, index % 32, S8, false) * scale;
}

INLINE int first_key_of(int token, Masking masking, int keys) {
  return masking.window == 0 ? 0 : clamp(masking.offset + token + 1 - masking.window, 0, keys);
}

INLINE int end_key_of(int token, Masking masking, int keys) {
  return masking.causal ? clamp(masking.offset + token + 1, 0, keys) : keys;
}

// Leaves a block the keys that some of its queries sees, and gives the first of them.
INLINE int narrow_keys(Block* block, Masking masking) {
  const int token = block->query % masking.tokens;
  const bool is_in_one_head = token + block->queries <= masking.tokens;
  const int last_token = is_in_one_head ? token + block->queries - 1 : masking.tokens - 1;
  const int first = first_key_of(is_in_one_head ? token : 0, masking, block->keys);
  block->keys = end_key_of(last_token, masking, block->keys);
  return first;
}

// Of the queries in the lanes of a vector.
typedef struct {
  Ints first_key;
  Ints end_key;
  Floats sink;  // as a logit in base 2
  long mask_rows[LANES];
} Sight;

// From the block's query `first` on. Lanes past the block's end repeat its last query.
INLINE void find_sight(Sight* sight, Block block, int first, Masking masking, Source sinks) {
  int first_keys[LANES];
  int end_keys[LANES];
  float sink_logits[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const long row = block.query_row + min(first + lane, block.queries - 1);
    const int token = row % masking.tokens;
    const int head = row / masking.tokens % masking.heads;
    const long batch = row / masking.tokens / masking.heads;
    first_keys[lane] = first_key_of(token, masking, block.keys);
    end_keys[lane] = end_key_of(token, masking, block.keys);
    sink_logits[lane] = masking.sinks_storage == ABSENT
                            ? -INFINITY
                            : load_float(sinks, head, masking.sinks_storage, false) * M_LOG2E_F;
    sight->mask_rows[lane] = batch * masking.mask_batch_stride + head * masking.mask_head_stride +
                             token * masking.mask_token_stride;
  }
  sight->first_key = LANED(vload)(0, first_keys);
  sight->end_key = LANED(vload)(0, end_keys);
  sight->sink = LANED(vload)(0, sink_logits);
}

INLINE Floats load_biases(Source mask, const Sight* sight, long column, int storage) {
  float lanes[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    lanes[lane] = load_float(mask, sight->mask_rows[lane] + column, storage, false);
  }
  const Floats elements = LANED(vload)(0, lanes);
  if (storage != U8) return elements * M_LOG2E_F;
  return elements == 0.0f ? (Floats)(-INFINITY) : (Floats)0.0f;
}

// From the queries' products with one key to their logits in base 2. The key may be past the last.
INLINE Floats logits_of(Floats products, int key, int keys, const Sight* sight, Masking masking,
                        Source mask) {
  Floats logits = products * masking.product_scale;
  if (masking.cap != 0.0f) logits = tanh(logits) * masking.cap;
  if (masking.mask_storage != ABSENT && key < keys) {
    logits += load_biases(mask, sight, key * masking.mask_key_stride, masking.mask_storage);
  }
  return (sight->first_key <= key) & (sight->end_key > key) ? logits : (Floats)(-INFINITY);
}
#endif
