// The totals of a held row, over its team and over its parts.
#include "common/held.cl"
#include "common/mailbox.cl"
#include "normalization/totals.cl"

INLINE Floats with_slot(Floats totals, Floats terms, int slot, int op) {
  if (!is_edge(slot)) return MERGE(totals, terms, op);
  totals.s0 = merge(totals.s0, terms.s0, op);
  return totals;
}

INLINE float over_team(float total, int op, local float* scratch) {
  const Share share = {.team = TEAM, .spacing = 1};
  return merge_members(total, op, share, scratch);
}

INLINE float over_lanes_and_team(Floats totals, int op, local float* scratch) {
  return over_team(merge_lanes_of(totals, op), op, scratch);
}

// Posts this part's two totals. Gives those of the part that has the member's number, or `none`.
INLINE float2 exchange(float2 own, float2 none, Hold hold, Mailbox mailbox) {
  const long first = (long)hold.row * PARTS;
  if (mailbox.stage.posts && hold.member == 0) post(mailbox, first + hold.part, as_uint2(own));
  if (!mailbox.stage.collects || hold.member >= PARTS) return none;
  return as_float2(collect(mailbox, first + hold.member));
}
