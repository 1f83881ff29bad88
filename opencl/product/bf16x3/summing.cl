// A tile's sums over a range of the depth. Two warpgroups take turns: one multiplies while the
// other reads and cuts.

#include "nvidia/bulk.cl"
#include "product/bf16x3/stages.cl"

typedef uint Sums[WIDTH / 8][4];

// Keeps the compiler from putting the cutting off until the warpgroup's turn.
INLINE void pin_part(uint4* part) {
  uint words[1][4] = {{part->x, part->y, part->z, part->w}};
  pin(words, 1);
  *part = (uint4)(words[0][0], words[0][1], words[0][2], words[0][3]);
}

INLINE void cut_held(const Fragment* held, uint4 parts[HALVES][PARTS]) {
  UNROLL for (int i = 0; i < HALVES; ++i) cut_fragment(held[i], parts[i]);
  UNROLL for (int i = 0; i < HALVES * PARTS; ++i) pin_part(&parts[i / PARTS][i % PARTS]);
}

// The tensor cores truncate their sums. So each stage starts from zero, and adds its smallest
// products first.
INLINE void multiply_stage(uint4 held[HALVES][PARTS], uint stage, Sums sums) {
  const ulong shared = describe_tile(stage, STAGE_ROW_BYTES, 16);
  begin_wgmma();
  UNROLL for (int order = PARTS - 1; order >= 0; --order) {
    UNROLL for (int part = 0; part <= order; ++part) {
      UNROLL for (int i = 0; i < HALVES; ++i) {
        const ulong other = shared + ((order - part) * PART_BYTES + i * 2 * FRAGMENT_SIDE) / 16;
        const bool is_first = order == PARTS - 1 && part == 0 && i == 0;
        MULTIPLY_FRAGMENT(WIDTH, held[i][part], other, 0, !is_first, sums);
      }
    }
  }
  commit_wgmma();
}

INLINE void add_stage(Sums sums, Totals totals) {
  await_wgmma();
  pin(sums, WIDTH / 8);
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    const uint* even = sums[2 * strip];
    const uint* odd = sums[2 * strip + 1];
    UNROLL for (int i = 0; i < 2; ++i) {
      const uint4 bits = (uint4)(even[2 * i], odd[2 * i], even[2 * i + 1], odd[2 * i + 1]);
      const float unscale = 1.0f / (OPERAND_SCALE * OPERAND_SCALE);
      totals[strip][i] = fma(as_float4(bits), unscale, totals[strip][i]);
    }
  }
}

// A warpgroup's turn also tells it that its stage is written, and that the one that it will write
// next has been read.
INLINE void await_turn(uint warpgroup) { meet_at(1 + warpgroup, ITEMS); }

INLINE void end_turn(uint warpgroup, bool is_last_stage) {
  const bool is_awaited = warpgroup == 0 || !is_last_stage;
  if (WARPGROUPS > 1 && is_awaited) pass_by(2 - warpgroup, ITEMS);
}

#if CUT_AHEAD

// The copy engine fills a ring of stages. The last warpgroup is the one that knows a slot to be
// free.
#define STAGES (WARPGROUPS == 1 && WIDTH > 64 ? 3 : 4)

INLINE void fetch_stage(Source cut, int depth, uint stages, uint slot) {
  const uint landed = stages + STAGES * STAGE_BYTES + slot * MBARRIER_BYTES;
  arrive_expecting(landed, STAGE_BYTES);
  load_bytes(stages + slot * STAGE_BYTES, cut + (long)(depth / STAGE_DEPTH) * STAGE_BYTES,
             STAGE_BYTES, landed);
}

// `cut` has the tile's stages, from cut_stage.
INLINE void sum_range(const Problem* problem, const Reader* reader, Source cut, int depth,
                      uint stages, Totals totals) {
  const uint warpgroup = WARPGROUPS > 1 ? reader->warp / 4 : 0;
  const uint mbarriers = stages + STAGES * STAGE_BYTES;
  const bool fetches = get_local_id(0) == ITEMS - 1;
  Fragment held[HALVES];
  if (fetches) {
    UNROLL for (int i = 0; i < STAGES; ++i) create_mbarrier(mbarriers + i * MBARRIER_BYTES, 1);
    fence_for_engines();
    UNROLL for (int i = 0; i < STAGES - 1; ++i) {
      if (depth + i * STAGE_DEPTH < reader->end)
        fetch_stage(cut, depth + i * STAGE_DEPTH, stages, i);
    }
  }
  read_held(problem, reader, depth, held);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (warpgroup == 1) end_turn(warpgroup, depth >= reader->end);

  Sums sums = {0};
  Ring ring = {0, 0};
  uint free_slot = STAGES - 1;
#pragma unroll 1
  for (; depth < reader->end; depth += STAGE_DEPTH) {
    uint4 parts[HALVES][PARTS];
    cut_held(held, parts);
    read_held(problem, reader, depth + STAGE_DEPTH, held);
    await_phase(mbarriers + ring.stage * MBARRIER_BYTES, ring.parity);
    await_turn(warpgroup);
    multiply_stage(parts, stages + ring.stage * STAGE_BYTES, sums);
    end_turn(warpgroup, depth + STAGE_DEPTH >= reader->end);
    const int ahead = depth + (STAGES - 1) * STAGE_DEPTH;
    if (fetches && ahead < reader->end) fetch_stage(cut, ahead, stages, free_slot);
    free_slot = ring.stage;
    advance(&ring, STAGES);
    add_stage(sums, totals);
  }
}

#else

// A stage is written this many turns before it is read, since the other warpgroup is out of step.
#define AHEAD (WARPGROUPS - 1)
#define STAGES (2 * WARPGROUPS)

INLINE void sum_range(const Problem* problem, const Reader* reader, Source cut, int depth,
                      uint stages, Totals totals) {
  const uint warpgroup = WARPGROUPS > 1 ? reader->warp / 4 : 0;
  Fragment held[HALVES];
  Fragment first_shared[WARP_STRIPS];
  Fragment shared[WARP_STRIPS];
  if (AHEAD) read_shared(problem, reader, depth, first_shared);
  read_held(problem, reader, depth, held);
  read_shared(problem, reader, depth + AHEAD * STAGE_DEPTH, shared);
  if (AHEAD) write_stage(reader->warp, first_shared, stages);
  if (warpgroup == 1) end_turn(warpgroup, depth >= reader->end);

  Sums sums = {0};
#pragma unroll 1
  for (uint turn = 0; depth < reader->end; ++turn, depth += STAGE_DEPTH) {
    uint4 parts[HALVES][PARTS];
    cut_held(held, parts);
    read_held(problem, reader, depth + STAGE_DEPTH, held);
    if (depth + AHEAD * STAGE_DEPTH < reader->end) {
      write_stage(reader->warp, shared, stages + (turn + AHEAD) % STAGES * STAGE_BYTES);
    }
    read_shared(problem, reader, depth + (AHEAD + 1) * STAGE_DEPTH, shared);
    await_turn(warpgroup);
    multiply_stage(parts, stages + turn % STAGES * STAGE_BYTES, sums);
    end_turn(warpgroup, depth + STAGE_DEPTH >= reader->end);
    add_stage(sums, totals);
  }
}

#endif
