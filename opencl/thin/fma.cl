// Thin products in f32 arithmetic. A group keeps a slab of the rows in local memory. In each turn a
// work-item loads a block of `many`, as LOADS vectors, and multiplies it by every row. A team
// shares the depth of a block's columns.
#include "thin/problem.cl"

#define VECTOR (MANY_STORAGE == F32 ? 4 : 8)
#define COLUMNS (ALONG_COLUMNS ? VECTOR : LOADS)
#define STEPS (ALONG_COLUMNS ? LOADS : VECTOR)
#define SUMS (ROWS * COLUMNS)
// The sums that each work-item hands in at a time.
#define PASS_SUMS (SUMS < 16 ? SUMS : 16)
#define PASS_ROWS (PASS_SUMS / COLUMNS)
// A slab has this many vectors of four steps for each work-item.
#define SLAB_VECTORS 4
#define ROW_VECTORS (SLAB_VECTORS * GROUP / ROWS)
#define SLAB_DEPTH (4 * ROW_VECTORS)

INLINE float element_of(uint4 vector, int i, int storage) {
  const uint words[4] = {vector.x, vector.y, vector.z, vector.w};
  if (storage == F32) return as_float(words[i % 4]);
  const uint word = words[i / 2];
  if (storage == BF16) return as_float(i % 2 == 0 ? word << 16 : word & 0xffff0000u);
  const ushort bits = word >> i % 2 * 16;
#if NVIDIA
  float value;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  return from_f16(bits);
#endif
}

// The step must be inside the tile, and with WHOLE_BLOCKS so is then all the block.
INLINE void load_block(uint4* block, const Thin* thin, const Tile* tile, int column, int step) {
  UNROLL for (int i = 0; i < LOADS; ++i) {
    block[i] = ALONG_COLUMNS ? load_many(thin, tile, column, step + i, WHOLE_BLOCKS)
                             : load_many(thin, tile, column + i, step, true);
  }
}

INLINE void fill_slab(local float4* slab, const Thin* thin, const Tile* tile, int first_step) {
  UNROLL for (int i = 0; i < SLAB_VECTORS; ++i) {
    const uint place = i * GROUP + get_local_id(0);
    const uint step = first_step + place % ROW_VECTORS * 4;
    const uint4 few = load_few(thin, tile, place / ROW_VECTORS, step, 4, false);
    slab[place] = (float4)(element_of(few, 0, FEW_STORAGE), element_of(few, 1, FEW_STORAGE),
                           element_of(few, 2, FEW_STORAGE), element_of(few, 3, FEW_STORAGE));
  }
}

INLINE void add_block(const uint4* block, local const float4* slab, float* sums) {
  UNROLL for (int first = 0; first < STEPS; first += 4) {
    UNROLL for (int row = 0; row < ROWS; ++row) {
      const uint4 few = as_uint4(slab[row * ROW_VECTORS + first / 4]);
      UNROLL for (int i = 0; i < 4 * COLUMNS; ++i) {
        const int step = first + i / COLUMNS;
        const int column = i % COLUMNS;
        const float many = ALONG_COLUMNS ? element_of(block[step], column, MANY_STORAGE)
                                         : element_of(block[column], step, MANY_STORAGE);
        sums[row * COLUMNS + column] += element_of(few, i / COLUMNS, F32) * many;
      }
    }
  }
}

// A block is loaded in the turn before its own. Within a turn, the assembler would save registers
// by waiting for one load before it starts another.
INLINE void add_depth(const Thin* thin, const Tile* tile, int column, int member,
                      local float4* slab, float* sums) {
  const uint end = column < tile->columns ? tile->end : 0;
  uint step = tile->begin + member * STEPS;
  uint4 next[LOADS];
  if (step < end) load_block(next, thin, tile, column, step);
#pragma unroll 1
  for (uint first = tile->begin; first < tile->end; first += SLAB_DEPTH) {
    fill_slab(slab, thin, tile, first);
    await_group();
#pragma unroll 1
    while (step < min(end, first + SLAB_DEPTH)) {
      uint4 block[LOADS];
      UNROLL for (int i = 0; i < LOADS; ++i) block[i] = next[i];
      const uint next_step = step + (STEPS << thin->team_bits);
      if (AHEAD && next_step < end) load_block(next, thin, tile, column, next_step);
      add_block(block, slab + (step - first) / 4, sums);
      if (!AHEAD && next_step < end) load_block(next, thin, tile, column, next_step);
      step = next_step;
    }
    await_group();
  }
}

// The gaps spread stretches of any length over the banks.
#define SPREAD(index) ((index) + (index) / 32)

INLINE float total_of(local const float* terms, uint first, int count) {
  float total = 0.0f;
#pragma unroll 4
  for (int i = 0; i < count; ++i) total += terms[SPREAD(first + i)];
  return total;
}

KERNEL void thin_fma(THIN_PARAMETERS) {
  // The slab, and later the terms of a pass.
  local float4 memory[SPREAD(4 * SLAB_VECTORS * GROUP) / 4];
  local float subtotals[SPREAD(GROUP)];
  local int joins;
  local float* terms = (local float*)memory;
  const Tensors tensors = MIXED_TENSORS;
  const uint item = get_local_id(0);
  const uint team = 1u << thin.team_bits;
  const uint teams = GROUP >> thin.team_bits;
  const uint width = teams * COLUMNS;
  const Tile tile = tile_of(&given, &thin, &tensors, width);
  // Neighbouring work-items read neighbouring vectors.
  const int member = ALONG_COLUMNS ? item * team / GROUP : item & (team - 1);
  const int column = (ALONG_COLUMNS ? item & (teams - 1) : item >> thin.team_bits) * COLUMNS;

  float sums[SUMS] = {0.0f};
  add_depth(&thin, &tile, column, member, memory, sums);

#pragma unroll 1
  for (int row = 0; row < tile.rows; row += PASS_ROWS) {
    if (row > 0) await_group();
    // Each output's terms are consecutive.
    UNROLL for (int i = 0; i < PASS_SUMS; ++i) {
      terms[SPREAD((i / COLUMNS * width + column + i % COLUMNS) * team + member)] = sums[i];
    }
    // Registers have no index, so the later rows move up.
    UNROLL for (int i = PASS_SUMS; i < SUMS; ++i) sums[i - PASS_SUMS] = sums[i];
    await_group();
    const bool has_subtotals = team > PASS_SUMS;
    if (has_subtotals) {
      float total = 0.0f;
      UNROLL for (int i = 0; i < PASS_SUMS; ++i) total += terms[SPREAD(item * PASS_SUMS) + i];
      subtotals[SPREAD(item)] = total;
      await_group();
    }
    const int count = has_subtotals ? team / PASS_SUMS : team;
#pragma unroll 1
    for (uint i = item; i < min(tile.rows - row, PASS_ROWS) * width; i += GROUP) {
      const int place = i & (width - 1);
      if (place >= tile.columns) continue;
      const long2 at = output_at(&given, &thin, &tile, row + i * team / (GROUP * COLUMNS), place);
      const float total = total_of(has_subtotals ? subtotals : terms, i * count, count);
      deliver_sum(&given, &tensors, partials, tile.split, at.x, at.y, total);
    }
  }
  if (joins_splits(&given, counters + get_group_id(0), &joins)) {
    join_tile(&given, &thin, &tensors, &tile, width, partials);
  }
}
