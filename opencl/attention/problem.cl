// What all kernels of attention are given. See problem.h and schedule.h.
#include "common/divisor.cl"
#include "layer/vectors.cl"

#define ABSENT (-1)
#define Q8_0 (-2)
#define Q8_0_BYTES 34

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
  Divisor sharing;
  int key_heads;
  int tokens;
  int keys;
  int key_size;
  int value_size;
  int causal;
  int offset;
  int window;
  int storage;
  int key_storage;
  int value_storage;
  int y_storage;
} Shape;

typedef struct {
  Divisor heads;
  long mask_batch_stride;
  long mask_head_stride;
  long mask_token_stride;
  int mask_key_stride;
  int mask_storage;
  int sinks_storage;
  float scale;
  float cap;
  float of_no_keys;
} Masking;

typedef struct {
  Divisor splits;
  Divisor layers;
  Divisor band_blocks;
  Divisor band_heads;
  Divisor last_band_heads;
  int last_band;
  int blocks;
  int tasks;
  int part_floats;
  int slice_bits;
  int last_task_joins;
} Schedule;

#define ATTENTION_PARAMETERS                                                               \
  INPUT(q), INPUT(k), INPUT(v), INPUT(mask), INPUT(sinks), OUTPUT(y), global float *parts, \
      global uint *counters, Shape shape, Masking masking, Schedule schedule

INLINE void specialize(Shape* shape, Masking* masking) {
#if SPECIALIZED
  shape->storage = STORAGE;
  shape->key_storage = KEY_STORAGE;
  shape->value_storage = VALUE_STORAGE;
  shape->y_storage = Y_STORAGE;
  shape->key_size = KEY_SIZE;
  shape->value_size = VALUE_SIZE;
  masking->mask_storage = MASK_STORAGE;
  masking->mask_key_stride = MASK_KEY_STRIDE;
  if (!WINDOWED) shape->window = 0;
  if (!CAPPED) masking->cap = 0.0f;
#endif
}

INLINE float load_any_float(Source from, long index, int storage) {
  if (storage == F32) return ((global const float*)from)[index];
  const ushort bits = ((global const ushort*)from)[index];
  return storage == F16 ? from_f16(bits) : from_bf16(bits);
}

// With little code, which a GPU's program repeats for every fetch.
INLINE Floats load_lane_by_lane(Source from, long index, int count, int storage) {
  float lanes[LANES];
  UNROLL for (int i = 0; i < LANES; ++i) {
    const float element = load_any_float(from, index + min(i, count - 1), storage);
    lanes[i] = i < count ? element : 0.0f;
  }
  return LANED(vload)(0, lanes);
}

// A row of blocks is whole vectors, and none of those lies in two blocks.
INLINE Floats load_cached(Source from, long index, int count, int storage, bool aligned) {
  if (storage != Q8_0 && GPU && !aligned) return load_lane_by_lane(from, index, count, storage);
  if (storage != Q8_0) return load_floats(from, index, count, storage, aligned);
  const Source block = from + (ulong)index / 32 * Q8_0_BYTES;
  const float scale = from_f16(upsample(block[1], block[0]));
  return LANED(load_float)(block + 2, (ulong)index % 32, S8, false) * scale;
}
