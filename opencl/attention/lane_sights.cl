// masking.cl for the 16 queries in the lanes of a vector. Without MASKED there is no mask, window
// or cap.
#include "attention/masking.cl"

typedef struct {
  int16 first_keys;
  int16 end_keys;
  long mask_rows[16];
} Sights;

INLINE void set_lane(Sights* sights, int lane, Sight sight) {
  ((int*)&sights->first_keys)[lane] = sight.first_key;
  ((int*)&sights->end_keys)[lane] = sight.end_key;
  sights->mask_rows[lane] = sight.mask_row;
}

// Later lanes have later tokens.
INLINE bool sees_any(const Sights* sights, int first_key, int count) {
  return sights->first_keys.s0 < first_key + count && sights->end_keys.sf > first_key;
}

// From the queries' products with one key to their logits. The key may be past the last.
INLINE float16 logits_of(float16 products, int key, const Sights* sights, const Shape* shape,
                         const Masking* masking, Source mask) {
  float16 logits = products * masking->scale;
#if MASKED
  if (masking->cap != 0.0f) logits = tanh(logits) * masking->cap;
  if (masking->mask_storage != ABSENT) {
    float lanes[16];
    vstore16(logits, 0, lanes);
    for (int lane = 0; lane < 16; ++lane) {
      const float element = load_mask(mask, sights->mask_rows[lane], key, *shape, *masking);
      lanes[lane] = with_mask(lanes[lane], element, *masking);
    }
    logits = vload16(0, lanes);
  }
  logits = sights->first_keys <= key ? logits : (float16)(-INFINITY);
#endif
  return sights->end_keys > key ? logits : (float16)(-INFINITY);
}
