// cumsum on held rows. A sum takes only the terms that come before it, and none is ever taken out.
#include "common/held.cl"
#include "common/mailbox.cl"

#define TOTAL float
INLINE float merge(float a, float b, int op) { return a + b; }
#include "common/team.cl"

// The work-items that can pass values to each other without local memory.
#define WARP (NVIDIA && GROUP >= 32 ? 32 : 1)

INLINE int in_order(int number, int count) { return REVERSE ? count - 1 - number : number; }

// Gives each slot the total of the members before this one, and replaces its own total by the
// team's. Each round joins two blocks of members, of which the later adds the earlier's total.
INLINE void scan_team(float* before, float* totals, Hold hold,
                      local float (*passed)[GROUP / WARP]) {
  const int item = get_local_id(0);
  FOR_SLOTS(slot) before[slot] = 0.0f;
#if WARP > 1
  UNROLL for (int distance = 1; distance < TEAM && distance < WARP; distance *= 2) {
    const bool is_later = (in_order(hold.member, TEAM) & distance) != 0;
    FOR_SLOTS(slot) {
      const float other = from_neighbour(totals[slot], distance);
      if (is_later) before[slot] += other;
      totals[slot] += other;
    }
  }
#endif
  // Up to eight blocks at a time.
  for (int block = WARP; block < TEAM; block *= 8) {
    const int span = min(8 * block, TEAM);
    if (block > WARP) barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SLOTS(slot) if (item % WARP == 0) passed[slot][item / WARP] = totals[slot];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int own = in_order(hold.member, TEAM) % span / block;
    const int first = (item & ~(span - block)) / WARP;
    FOR_SLOTS(slot) {
      totals[slot] = 0.0f;
      for (int i = 0; i < span / block; ++i) {
        if (i == own) before[slot] += totals[slot];
        totals[slot] += passed[slot][first + in_order(i, span / block) * (block / WARP)];
      }
    }
  }
}

// The total of the parts before this one.
INLINE float carry_of(float own_total, Hold hold, Mailbox mailbox, local float* scratch) {
  const long first = (long)hold.row * PARTS;
  if (mailbox.stage.posts && hold.member == 0)
    post(mailbox, first + hold.part, (uint2)as_uint(own_total));
  float carry = 0.0f;
  if (mailbox.stage.collects && hold.member < in_order(hold.part, PARTS)) {
    carry = as_float(collect(mailbox, first + in_order(hold.member, PARTS)).x);
  }
  const Share team = {.team = TEAM, .spacing = 1};
  return merge_members(carry, 0, team, scratch);
}

KERNEL void cumsum_held(MAILBOX, Rows rows, INPUT(x), OUTPUT(y)) {
  local float passed[SLOTS][GROUP / WARP];
  const Hold hold = hold_of(rows);
  Packed loaded[SLOTS];
  FOR_SLOTS(slot) loaded[slot] = load_slot(hold, slot, DATA(x), X_STORAGE);
  Floats held[SLOTS];
  float before[SLOTS], totals[SLOTS];
  FOR_SLOTS(slot) {
    Lanes lanes = {AS(uint, values_of(loaded[slot], X_STORAGE))};
    totals[slot] = 0.0f;
    FOR_LANES(i) {
      const float earlier = totals[slot];
      totals[slot] += lanes.real[in_order(i, LANES)];
      lanes.real[in_order(i, LANES)] = EXCLUSIVE ? earlier : totals[slot];
    }
    held[slot] = lanes.floats;
  }
  scan_team(before, totals, hold, passed);
  float total = 0.0f;
  FOR_SLOTS(i) {
    before[in_order(i, SLOTS)] += total;
    total += totals[in_order(i, SLOTS)];
  }
#if PARTS > 1
  local float scratch[GROUP];
  const float carry = carry_of(total, hold, THE_MAILBOX, scratch);
  if (!stage.collects) return;
  FOR_SLOTS(slot) before[slot] += carry;
#endif
  if (hold.idle) return;
  FOR_SLOTS(slot) store_slot(held[slot] + before[slot], hold, slot, DATA(y), Y_STORAGE);
}
