// Thin products of f16 or bf16 on NVIDIA's tensor cores. Both operands go straight to registers,
// `many` as the first operand of mma. A team of warps shares the depth of STRIPS x 16 columns.
//
// The order of the depth is free, if both operands have the same. So of each stretch of 32 steps,
// lane i takes the eight from 8 * (i % 4) on, which are one vector.
#include "nvidia/ptx.cl"
#include "thin/problem.cl"

#define WARP 32
#define WARPS (GROUP / WARP)
#define TILES (ROWS / 8)
#define COLUMNS (16 * STRIPS)
#define STRETCH 32
// A turn is eight vectors for each lane.
#define STRETCHES (4 / STRIPS)
#define TURN_DEPTH (STRETCHES * STRETCH)
#define PITCH (COLUMNS + 4)

// Of a warp's columns, that of a strip's upper or lower row for this lane. Along columns, there are
// four strips, and a lane has a vector of each step.
INLINE int column_of(int strip, int lower, int lane) {
  return ALONG_COLUMNS ? lane / 4 * 8 + 2 * strip + lower : 16 * strip + 8 * lower + lane / 4;
}

INLINE uint word_of(uint4 vector, int i) {
  const uint words[4] = {vector.x, vector.y, vector.z, vector.w};
  return words[i];
}

// Two consecutive steps of a column, out of the stretch's vectors.
INLINE uint pair_of(const uint4* vectors, int strip, int lower, int pair) {
  if (!ALONG_COLUMNS) return word_of(vectors[2 * strip + lower], pair);
  uint both;
  __asm__("prmt.b32 %0, %1, %2, %3;"
          : "=r"(both)
          : "r"(word_of(vectors[2 * pair], strip)), "r"(word_of(vectors[2 * pair + 1], strip)),
            "r"(lower ? 0x7632 : 0x5410));
  return both;
}

typedef struct {
  uint4 many[STRETCHES][2 * STRIPS];
  uint4 few[STRETCHES][TILES];
} Turn;

INLINE void load_turn(Turn* turn, const Thin* thin, const Tile* tile, int column, int first_step,
                      int lane) {
  UNROLL for (int stretch = 0; stretch < STRETCHES; ++stretch) {
    const int step = first_step + stretch * STRETCH + lane % 4 * 8;
    UNROLL for (int i = 0; i < TILES; ++i) {
      turn->few[stretch][i] = load_few(thin, tile, 8 * i + lane / 4, step, 8, WHOLE_BLOCKS);
    }
    UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
      turn->many[stretch][i] =
          ALONG_COLUMNS
              ? load_many(thin, tile, column + column_of(0, 0, lane), step + i, WHOLE_BLOCKS)
              : load_many(thin, tile, column + column_of(i / 2, i % 2, lane), step, WHOLE_BLOCKS);
    }
  }
}

// Tensor cores truncate as they accumulate, so they sum one turn, and f32 additions the rest.
INLINE void add_turn(const Turn* turn, float sums[STRIPS][TILES][4]) {
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    uint partial[TILES][4] = {{0}};
    UNROLL for (int i = 0; i < 2 * STRETCHES; ++i) {
      const uint4* vectors = turn->many[i / 2];
      const int pair = i % 2 * 2;
      const uint4 a =
          (uint4)(pair_of(vectors, strip, 0, pair), pair_of(vectors, strip, 1, pair),
                  pair_of(vectors, strip, 0, pair + 1), pair_of(vectors, strip, 1, pair + 1));
      UNROLL for (int j = 0; j < TILES; ++j) {
        const uint2 b =
            (uint2)(word_of(turn->few[i / 2][j], pair), word_of(turn->few[i / 2][j], pair + 1));
        multiply_fragments(a, b, partial[j]);
      }
    }
    UNROLL for (int i = 0; i < 4 * TILES; ++i) sums[strip][i / 4][i % 4] +=
        as_float(partial[i / 4][i % 4]);
  }
}

KERNEL void thin_mma(THIN_PARAMETERS) {
  local float terms[WARPS][ROWS][PITCH];
  local int joins;
  const Tensors tensors = MIXED_TENSORS;
  const uint item = get_local_id(0);
  const uint warp = item / WARP;
  const int lane = item % WARP;
  const uint team = 1u << thin.team_bits;
  const uint width = (WARPS >> thin.team_bits) * COLUMNS;
  const Tile tile = tile_of(&given, &thin, &tensors, width);
  const int column = (warp >> thin.team_bits) * COLUMNS;

  float sums[STRIPS][TILES][4] = {{{0.0f}}};
  const uint end = column < tile.columns ? tile.end : 0;
  uint step = tile.begin + (warp & (team - 1)) * TURN_DEPTH;
  // Loaded in the pass before, so that all its loads are under way together.
  Turn turn;
  if (step < end) load_turn(&turn, &thin, &tile, column, step, lane);
#pragma unroll 1
  while (step < end) {
    add_turn(&turn, sums);
    step += team * TURN_DEPTH;
    if (step < end) load_turn(&turn, &thin, &tile, column, step, lane);
  }
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    UNROLL for (int i = 0; i < 4 * TILES; ++i) {
      const int row = i / 4 * 8 + lane % 4 * 2 + i % 2;
      terms[warp][row][column_of(strip, i % 4 / 2, lane)] = sums[strip][i / 4][i % 4];
    }
  }
  await_group();

#pragma unroll 1
  for (uint i = item; i < tile.rows * width; i += GROUP) {
    const uint row = i * team / (WARPS * COLUMNS);
    const uint place = i & (width - 1);
    if (place >= tile.columns) continue;
    float total = 0.0f;
    UNROLL for (int member = 0; member < WARPS; ++member) {
      if (member < team) total += terms[place / COLUMNS * team + member][row][place % COLUMNS];
    }
    const long2 at = output_at(&given, &thin, &tile, row, place);
    deliver_sum(&given, &tensors, partials, tile.split, at.x, at.y, total);
  }
  if (joins_splits(&given, counters + get_group_id(0), &joins)) {
    join_tile(&given, &thin, &tensors, &tile, width, partials);
  }
}
