// The norms of held rows. These say which:
//   CENTRED      subtracts the mean
//   UNIT_LENGTH  divides by max(sqrt(sum), epsilon), not by sqrt(mean + epsilon)
//   WEIGHTS      none, gamma, or gamma and beta
//   RESIDUAL     adds a residual first, and also gives that sum
#include "normalization/held_totals.cl"

// The compiler may load these before it stores an earlier output.
#define WEIGHT(x) global const uchar* restrict x##_buffer, ulong x##_offset

// With registers to spare, the weights arrive while the team finds its totals.
#define WEIGHTS_COME_FIRST (VECTORS <= 2)

INLINE void load_weights(Packed* gammas, Packed* betas, Hold hold, Source gamma, Source beta) {
  FOR_SLOTS(slot) {
    if (WEIGHTS > 0) gammas[slot] = load_beside(hold, slot, gamma, 0, GAMMA_STORAGE);
    if (WEIGHTS > 1) betas[slot] = load_beside(hold, slot, beta, 0, BETA_STORAGE);
  }
}

KERNEL void normalize_held(MAILBOX, Rows rows, INPUT(x), INPUT(residual), WEIGHT(gamma),
                           WEIGHT(beta), OUTPUT(y), OUTPUT(sum), float epsilon) {
  local float scratch[GROUP];
  const Hold hold = hold_of(rows);
  Packed loaded[SLOTS], residuals[SLOTS], gammas[SLOTS], betas[SLOTS];
  FOR_SLOTS(slot) {
    loaded[slot] = load_slot(hold, slot, DATA(x), X_STORAGE);
    if (RESIDUAL) residuals[slot] = load_slot(hold, slot, DATA(residual), RESIDUAL_STORAGE);
  }
  if (WEIGHTS_COME_FIRST) load_weights(gammas, betas, hold, DATA(gamma), DATA(beta));
  const bool writes = !hold.idle && (PARTS == 1 || stage.collects);
  Floats held[SLOTS];
  Floats sums = -0.0f;
  FOR_SLOTS(slot) {
    held[slot] = values_of(loaded[slot], X_STORAGE);
    if (RESIDUAL) held[slot] += values_of(residuals[slot], RESIDUAL_STORAGE);
    if (RESIDUAL && writes) store_slot(held[slot], hold, slot, DATA(sum), SUM_STORAGE);
    sums = with_slot(sums, held[slot], slot, SUM);
  }

  const float length = rows.length;
  const float own_length = length_of_part(hold, rows, hold.part);
  float mean = CENTRED ? over_lanes_and_team(sums, SUM, scratch) / own_length : 0.0f;
  Floats squares = 0.0f;
  FOR_SLOTS(slot) {
    const Floats deviations = CENTRED ? padded(held[slot] - mean, 0.0f, hold, slot) : held[slot];
    squares = with_slot(squares, deviations * deviations, slot, SUM);
  }
  float square_sum = over_lanes_and_team(squares, SUM, scratch);
#if PARTS > 1
  // To the squares about each part's own mean come those of the means about the row's.
  const float2 of_part = exchange((float2)(mean, square_sum), (float2)0.0f, hold, THE_MAILBOX);
  const float count = hold.member < PARTS ? length_of_part(hold, rows, hold.member) : 0.0f;
  if (CENTRED) mean = over_team(of_part.x * count, SUM, scratch) / length;
  const float apart = of_part.x - mean;
  square_sum = over_team(of_part.y + count * apart * apart, SUM, scratch);
#endif
  if (!writes) return;

  if (!WEIGHTS_COME_FIRST) load_weights(gammas, betas, hold, DATA(gamma), DATA(beta));
#if UNIT_LENGTH
  const float norm = sqrt(square_sum);
  const float scale = 1.0f / (norm < epsilon ? epsilon : norm);
#else
  const float scale = rsqrt(square_sum / length + epsilon);
#endif
  FOR_SLOTS(slot) {
    Floats reals = (held[slot] - mean) * scale;
    if (WEIGHTS > 0) {
      const Floats shifts = WEIGHTS > 1 ? values_of(betas[slot], BETA_STORAGE) : (Floats)(-0.0f);
      reals = reals * values_of(gammas[slot], GAMMA_STORAGE) + shifts;
    }
    store_slot(reals, hold, slot, DATA(y), Y_STORAGE);
  }
}
