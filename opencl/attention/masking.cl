// From the product of a query and a key to its logit in base 2, and from logits to weights.
#include "attention/schedule.cl"
#if NVIDIA >= 80
#include "nvidia/ptx.cl"
#define POWER_OF_2 quick_exp2
#else
#define POWER_OF_2 exp2
#endif

// What to take off the logits. While all are -inf, their weights must be 0 and not NaN.
#define SHIFT_FOR(maximum) ((maximum) == -INFINITY ? 0.0f : (maximum))

// What a query sees.
typedef struct {
  long mask_row;
  int first_key;
  int end_key;
} Sight;

INLINE Sight sight_of(Query query, Shape shape, Masking masking) {
  int batch = query.head;
  const int head = take_digit(&batch, masking.heads);
  Sight sight;
  sight.mask_row = batch * masking.mask_batch_stride + head * masking.mask_head_stride +
                   query.token * masking.mask_token_stride;
  sight.first_key = first_key_of(query.token, shape);
  sight.end_key = end_key_of(query.token, shape);
  return sight;
}

// A row starts with this maximum and a total of 1: the sink is the first logit of the first split.
// The weight of one at -inf decays to 0.
INLINE float sink_of(Query query, Task task, Masking masking, Source sinks) {
  if (masking.sinks_storage == ABSENT || task.split != 0) return -INFINITY;
  int batch = query.head;
  const int head = take_digit(&batch, masking.heads);
  return load_any_float(sinks, head, masking.sinks_storage) * M_LOG2E_F;
}

INLINE float quick_tanh(float x) {
#if NVIDIA >= 80
  float inverse = quick_exp2(x * (2.0f * M_LOG2E_F)) + 1.0f;
  __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(inverse));
  return 1.0f - 2.0f * inverse;
#else
  return tanh(x);
#endif
}

INLINE float score_of(float product, Masking masking) {
  const float scaled = product * masking.scale;
  return masking.cap == 0.0f ? scaled : quick_tanh(scaled) * masking.cap;
}

// A key past the last reads the last one's element.
INLINE float load_mask(Source mask, long row, int key, Shape shape, Masking masking) {
  const long index = row + min(key, shape.keys - 1) * masking.mask_key_stride;
  if (masking.mask_storage == U8) return as_float((uint)mask[index]);
  return load_any_float(mask, index, masking.mask_storage);
}

// The element of a mask of bools is in the float's bits.
INLINE float with_mask(float score, float element, Masking masking) {
  if (masking.mask_storage == U8) return as_uint(element) == 0 ? -INFINITY : score;
  return score + element * M_LOG2E_F;
}

INLINE bool is_in_sight(int key, Sight sight) {
  return sight.first_key <= key && key < sight.end_key;
}

// What turns a row's weighted sums into its results.
INLINE float inverse_of(float total, float of_no_keys) {
  return total == 0.0f ? of_no_keys : 1.0f / total;
}
