// The kernels of reduce.cl on a GPU. Where lines are cut into parts, the group of the last part
// merges the totals of all.
#include "common/mailbox.cl"

// The program of a large tensor knows the shape of its teams too, and has only the one kernel.
#ifdef TEAM
#define HAS_ALONG ALONG
#define HAS_ACROSS (!ALONG)
#else
#define TEAM lines.team
#define IN_PARTS 1
#define RAGGED 1
#define HAS_ALONG 1
#define HAS_ACROSS 1
#endif

// The work-item's totals of its own vectors.
INLINE Totals merge_share(Share share, Source x, Pass pass) {
  Totals totals = identity_of(pass.op);
  Index position = share.first;
  if (RAGGED && share.along) {
    // A line that starts between vectors is cut at their edges all the same.
    const Index begin = position - share.member * LANES;
    const int before = index_at(share, begin) & (LANES - 1);
    position -= before;
    if (position < begin && begin < share.end) {
      const int count = min(share.end - begin, (Index)(LANES - before));
      totals = load_first_terms(x, index_at(share, begin), count, begin, pass);
    }
    if (position < begin) position += share.step;
  }

  const bool are_whole =
      !pass.from_totals &&
      (!RAGGED || share.along || (share.width == LANES && share.pitch % LANES == 0)) &&
      moves_whole(x + (long)index_at(share, position) * BYTES, BYTES);
  const Index end = share.end - (share.along ? LANES - 1 : 0);
  while (are_whole && position < end) {
    Packed batch[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const Index ahead = position + i * share.step;
      batch[i] = 0;
      if (ahead < end) batch[i] = load_whole(x + (long)index_at(share, ahead) * BYTES, BYTES);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (position >= end) continue;
      totals = merge_lanes(totals, terms_of(batch[i], position, share.along, pass), pass.op);
      position += share.step;
    }
  }
  for (; position < share.end; position += share.step) {
    const Index index = index_at(share, position);
    const int count = count_at(share, position);
    const Totals terms = share.along ? load_first_terms(x, index, count, position, pass)
                                     : load_terms(x, index, count, position, false, pass);
    totals = merge_lanes(totals, terms, pass.op);
  }
  return totals;
}

#define PARTS (IN_PARTS ? (int)get_num_groups(1) : 1)
#define OWN_PART ((int)get_group_id(1))

// Without any positions in a launch that only collects.
INLINE Share share_at_stage(Lines lines, bool along, Stage stage) {
  lines.team = TEAM;
  Share share = share_of(lines, along);
  if (IN_PARTS && !stage.posts) share.end = 0;
  return share;
}

// Where a part's letters start, for the work-item's team. Teams are numbered over all the groups.
INLINE long letters_of_part(int part, Share share, int letters_of_team) {
  const int teams = GROUP / share.team;
  const int team = share.along ? get_local_id(0) / share.team : get_local_id(0) % teams;
  return (((long)get_group_id(0) * PARTS + part) * teams + team) * letters_of_team;
}

INLINE bool collects_parts(Stage stage) { return stage.collects && OWN_PART == PARTS - 1; }

typedef union {
  Totals totals;
  TOTAL first;
  uint2 pair[sizeof(Totals) / sizeof(uint2)];
} Pairs;

#if HAS_ALONG
KERNEL void reduce_along(MAILBOX, Lines lines, INPUT(x), OUTPUT(y), Pass pass) {
  local TOTAL scratch[GROUP];
  pass = as_built(pass);
  const Share share = share_at_stage(lines, true, stage);
  const bool leads = share.member == 0 && share.width > 0;
  TOTAL total = merge_lanes_of(merge_share(share, DATA(x), pass), pass.op);
  total = merge_members(total, pass.op, share, scratch);
  if (PARTS > 1) {
    Pairs letter = {(Totals)total};
    if (stage.posts && leads)
      post(THE_MAILBOX, letters_of_part(OWN_PART, share, 1), letter.pair[0]);
    if (!collects_parts(stage)) return;
    total = identity_of(pass.op);
    for (int part = share.member; share.width > 0 && part < PARTS; part += share.team) {
      letter.pair[0] = collect(THE_MAILBOX, letters_of_part(part, share, 1));
      total = merge(total, letter.first, pass.op);
    }
    total = merge_members(total, pass.op, share, scratch);
  }
  if (leads) store_result(total, DATA(y), share.outer, false, pass);
}
#endif

// Gives the first member of each team the totals of its lines.
INLINE Totals merge_columns(Totals totals, int op, Share share, local Totals* scratch) {
  const int item = get_local_id(0);
  for (int rest = share.team / 2; rest > 0; rest /= 2) {
    if (share.member >= rest && share.member < 2 * rest) scratch[item] = totals;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (share.member < rest) totals = merge_lanes(totals, scratch[item + rest * share.spacing], op);
  }
  return totals;
}

enum { PAIRS = sizeof(Totals) / sizeof(uint2) };

INLINE Totals collect_columns(Mailbox mailbox, Share share, int op) {
  Totals totals = identity_of(op);
  for (int part = share.member; share.width > 0 && part < PARTS; part += share.team) {
    const long first = letters_of_part(part, share, PAIRS);
    uint4 letters[PAIRS];
    Pairs pairs;
    UNROLL for (int i = 0; i < PAIRS; ++i) letters[i] = peek(mailbox, first + i);
    UNROLL for (int i = 0; i < PAIRS; ++i) pairs.pair[i] = await(mailbox, first + i, letters[i]);
    totals = merge_lanes(totals, pairs.totals, op);
  }
  return totals;
}

#if HAS_ACROSS
KERNEL void reduce_across(MAILBOX, Lines lines, INPUT(x), OUTPUT(y), Pass pass) {
  local Totals scratch[GROUP];
  pass = as_built(pass);
  const Share share = share_at_stage(lines, false, stage);
  const bool leads = share.member == 0 && share.width > 0;
  Totals totals = merge_columns(merge_share(share, DATA(x), pass), pass.op, share, scratch);
  if (PARTS > 1) {
    if (stage.posts && leads) {
      const Pairs pairs = {totals};
      const long first = letters_of_part(OWN_PART, share, PAIRS);
      UNROLL for (int i = 0; i < PAIRS; ++i) post(THE_MAILBOX, first + i, pairs.pair[i]);
    }
    if (!collects_parts(stage)) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    totals = merge_columns(collect_columns(THE_MAILBOX, share, pass.op), pass.op, share, scratch);
  }
  if (leads)
    store_results(totals, DATA(y), share.outer * share.pitch + share.column, share.width, pass);
}
#endif
