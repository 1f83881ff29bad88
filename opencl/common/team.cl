// Teams of work-items that share the lines of a tensor [outer, length, inner]. See lines.h.
//
// Where inner is 1 a vector lies `along` its line, and a team's members are neighbours. Otherwise
// each lane has a line of its own, and neighbouring work-items belong to different teams.
//
// The including file defines TOTAL, the scalar type that teams combine, and
// merge(TOTAL, TOTAL, int op), which must commute.
#include "common/lanes.cl"

typedef JOIN(TOTAL, LANES) Totals;

typedef union {
  Totals totals;
  JOIN(TOTAL, 4) quad[LANES / 4];
  TOTAL total[LANES];
} TotalLanes;

typedef struct {
  long outer;
  long length;
  long inner;
  long part_length;  // the second dimension of the grid cuts each line into parts
  int team;
} Lines;

// One work-item's part in it.
typedef struct {
  bool along;
  Index start;             // the index of the line's first element
  Index pitch;             // from one position on the line to the next
  Index first, end, step;  // positions
  Index outer, column;
  int width;  // how many lines the vector crosses; 0 for a team without work
  int team, member, spacing;
} Share;

INLINE Share share_of(Lines lines, bool along) {
  Share share;
  const int item = get_local_id(0);
  const int team_bits = GROUP == 1 ? 0 : 31 - clz(lines.team);
  const int teams = GROUP >> team_bits;
  share.along = along;
  share.team = 1 << team_bits;
  share.spacing = along ? 1 : teams;
  share.member = along ? item & (share.team - 1) : item >> (31 - clz(teams));
  share.pitch = along ? 1 : lines.inner;

  const Index number =
      (Index)get_group_id(0) * teams + (along ? item >> team_bits : item & (teams - 1));
  const Index vectors = along ? 1 : (share.pitch + LANES - 1) / LANES;
  const Index outer = number / vectors;
  const bool idle = outer >= (Index)lines.outer;
  share.column = (number - outer * vectors) * LANES;
  share.width = idle ? 0 : min(share.pitch - share.column, (Index)LANES);
  share.start = idle ? 0 : outer * (Index)lines.length * share.pitch + share.column;
  const Index part = get_group_id(1);
  share.outer = outer;

  const Index begin = part * (Index)lines.part_length;
  share.first = begin + share.member * (along ? LANES : 1);
  share.step = share.team * (along ? LANES : 1);
  share.end = idle ? 0 : min(begin + (Index)lines.part_length, (Index)lines.length);
  return share;
}

INLINE Index index_at(Share share, Index position) { return share.start + position * share.pitch; }

INLINE int count_at(Share share, Index position) {
  return share.along ? min(share.end - position, (Index)LANES) : share.width;
}

// A work-item loads this many vectors before it uses any, to keep the memory busy.
#define BATCH (GPU ? 4 : 1)

// Before this position, the work-item's vectors are ones that load_whole can take.
INLINE Index end_of_whole_vectors(Share share, Source x, int bytes) {
  const bool whole = share.along || (share.width == LANES && share.pitch % (GPU ? LANES : 1) == 0);
  if (!whole || !moves_whole(x + (long)share.start * bytes, bytes)) return 0;
  return share.end - (share.along ? LANES - 1 : 0);
}

#if NVIDIA
INLINE TOTAL from_neighbour(TOTAL total, int distance) {
  union {
    TOTAL total;
    uint word[sizeof(TOTAL) / 4];
  } parts = {total};
  UNROLL for (int i = 0; i < sizeof(TOTAL) / 4; ++i) {
    uint word;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 0x1f, 0xffffffff;"
                     : "=r"(word)
                     : "r"(parts.word[i]), "r"(distance));
    parts.word[i] = word;
  }
  return parts.total;
}
#endif

// Every work-item of the group must call this. All members of a team get the same bits.
INLINE TOTAL merge_members(TOTAL total, int op, Share share, local TOTAL* scratch) {
#if GROUP > 1
  const int reach = share.team * share.spacing;
  int distance = share.spacing;
#if NVIDIA && GROUP >= 32
  for (; distance < min(reach, 32); distance *= 2) {
    total = merge(total, from_neighbour(total, distance), op);
  }
#endif
  for (; distance < reach; distance *= 8) {
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[get_local_id(0)] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int span = min(8 * distance, reach);
    const int first = get_local_id(0) & ~(span - distance);
    total = scratch[first];
    for (int i = distance; i < span; i += distance) total = merge(total, scratch[first + i], op);
  }
#endif
  return total;
}

INLINE TOTAL merge_lanes_of(Totals totals, int op) {
  TotalLanes lanes = {totals};
  UNROLL for (int count = LANES / 2; count > 0; count /= 2) {
    UNROLL for (int i = 0; i < LANES / 2; ++i) {
      if (i < count) lanes.total[i] = merge(lanes.total[i], lanes.total[i + count], op);
    }
  }
  return lanes.total[0];
}

// Gives each lane the total of its line.
INLINE Totals merge_team(Totals totals, int op, Share share, local TOTAL* scratch) {
  if (share.along) return merge_members(merge_lanes_of(totals, op), op, share, scratch);
  TotalLanes lanes = {totals};
  // The lanes rotate past one copy of the barriers. With a copy for each, PoCL takes minutes.
#pragma unroll 1
  for (int turn = 0; turn < (GROUP > 1 ? LANES : 0); ++turn) {
    const TOTAL merged = merge_members(lanes.total[0], op, share, scratch);
    UNROLL for (int lane = 1; lane < LANES; ++lane) lanes.total[lane - 1] = lanes.total[lane];
    lanes.total[LANES - 1] = merged;
  }
  return lanes.totals;
}
