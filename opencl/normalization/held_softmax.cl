// softmax, log_softmax (LOGARITHM) and masked_softmax (MASKED) on held rows.
#include "normalization/held_totals.cl"
#include "normalization/mask_axes.cl"

// e^(difference * factor), for a difference that is not positive. It may flush to 0.
INLINE float weight_of(float difference, float factor) {
#if NVIDIA
  float weight;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(weight) : "f"(difference * (factor * M_LOG2E_F)));
  return weight;
#else
  return exp(difference * factor);
#endif
}

INLINE Floats weights_of(Floats differences, float factor) {
  Lanes lanes = {AS(uint, differences)};
  FOR_LANES(lane) lanes.real[lane] = weight_of(lanes.real[lane], factor);
  return lanes.floats;
}

INLINE Floats biases_of(Packed loaded) {
  if (MASK_STORAGE != U8) return values_of(loaded, MASK_STORAGE);
  return unpack(loaded, 1) == 0 ? (Floats)(-INFINITY) : (Floats)0.0f;
}

// Without a mask, beta is positive, and applies after the shift, where it cannot overflow.
KERNEL void softmax_held(MAILBOX, Rows rows, INPUT(x), OUTPUT(y), float beta
#if MASKED
                         ,
                         INPUT(mask), MaskAxes axes
#endif
) {
  local float scratch[GROUP];
  const Hold hold = hold_of(rows);
  Packed loaded[SLOTS];
  Floats held[SLOTS];
  FOR_SLOTS(slot) loaded[slot] = load_slot(hold, slot, DATA(x), X_STORAGE);
#if MASKED
  const Index mask_start = place_in_mask(hold.start, axes);
  Packed masks[SLOTS];
  FOR_SLOTS(slot) masks[slot] = load_beside(hold, slot, DATA(mask), mask_start, MASK_STORAGE);
  FOR_SLOTS(slot) held[slot] = values_of(loaded[slot], X_STORAGE) * beta + biases_of(masks[slot]);
  const float factor = 1.0f;
#else
  FOR_SLOTS(slot) held[slot] = values_of(loaded[slot], X_STORAGE);
  const float factor = beta;
#endif

  FOR_SLOTS(slot) held[slot] = padded(held[slot], -INFINITY, hold, slot);
  Floats tops = held[RAGGED];
  FOR_SLOTS(slot) tops = with_slot(tops, held[slot], slot, MAX);
  const float own_top = over_lanes_and_team(tops, MAX, scratch);
  // A part that is all hidden adds nothing to its row, and a masked row gives zeros.
  const float shift = (MASKED || PARTS > 1) && own_top == -INFINITY ? 0.0f : own_top;
  Floats sums = -0.0f;
  FOR_SLOTS(slot) {
    const Floats weights = weights_of(held[slot] - shift, factor);
    sums = with_slot(sums, weights, slot, SUM);
    if (!LOGARITHM) held[slot] = weights;
  }
  float sum = over_lanes_and_team(sums, SUM, scratch);

  float top = own_top;
  float own_weight = 1.0f;
#if PARTS > 1
  const float2 of_part =
      exchange((float2)(own_top, sum), (float2)(-INFINITY, 0.0f), hold, THE_MAILBOX);
  top = over_team(of_part.x, MAX, scratch);
  if (MASKED && top == -INFINITY) top = 0.0f;
  sum = over_team(of_part.y * weight_of(of_part.x - top, factor), SUM, scratch);
  own_weight = weight_of(own_top - top, factor);
#endif
  if (hold.idle || (PARTS > 1 && !stage.collects)) return;

#if LOGARITHM
  const float log_of_sum = log(sum);
  FOR_SLOTS(slot) held[slot] = (held[slot] - top) * factor - log_of_sum;
#else
  const float share = MASKED && sum == 0.0f ? 0.0f : own_weight / sum;
  FOR_SLOTS(slot) held[slot] *= share;
#endif
  FOR_SLOTS(slot) store_slot(held[slot], hold, slot, DATA(y), Y_STORAGE);
}
