// masking.cl for the 16 queries in the lanes of a vector. Without MASKED there is no mask, window
// or cap.
#include "attention/masking.cl"
#include "common/columns.cl"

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

// For each of up to KEYS keys, the queries' elements of the mask. A bool becomes 0 or more.
INLINE void load_mask_tile(Source mask, const Sights* sights, int first_key, int count,
                           const Masking* masking, float16* elements) {
  float16 rows[16][KEYS / 16];
  for (int lane = 0; lane < 16; ++lane) {
    const long row = sights->mask_rows[lane];
    for (int key = 0; key < KEYS; key += 16) {
      if (key >= count) {
        rows[lane][key / 16] = 0.0f;
      } else if (masking->mask_key_stride == 0) {
        rows[lane][key / 16] = load_float(mask, row, masking->mask_storage, false);
      } else {
        rows[lane][key / 16] =
            load_floats(mask, row + first_key + key, count - key, masking->mask_storage, false);
      }
    }
  }
  for (int key = 0; key < KEYS; key += COLUMNS_AT_ONCE)
    load_columns((const float*)rows + key, KEYS, elements + key);
}

// From the queries' products with one key to their logits. The key may be past the last.
INLINE float16 logits_of(float16 products, int key, const Sights* sights, const Masking* masking,
                         const float16* mask_elements) {
  float16 logits = products * masking->scale;
#if MASKED
  if (masking->cap != 0.0f) logits = tanh(logits) * masking->cap;
  if (masking->mask_storage == U8) {
    logits = *mask_elements == 0.0f ? (float16)(-INFINITY) : logits;
  } else if (masking->mask_storage != ABSENT) {
    logits += *mask_elements * M_LOG2E_F;
  }
  logits = sights->first_keys <= key ? logits : (float16)(-INFINITY);
#endif
  return sights->end_keys > key ? logits : (float16)(-INFINITY);
}
