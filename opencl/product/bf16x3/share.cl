// The part of a product that one work-group computes. See schedule.h and batches.h.
//
// A line is a row of a or a column of b. One operand's lines are held in registers, 64 for each
// warpgroup, and WIDTH lines of the other are shared. It is a that is held, unless SWAPPED.

#include "product/problem.cl"

#define WARPS (4 * WARPGROUPS)
#define ITEMS (32 * WARPS)
#define HELD_LINES (64 * WARPGROUPS)
#define STAGE_DEPTH 32
#define STRIPS (WIDTH / 16)

typedef struct {
  long a_start;
  long b_start;
  long y_start;
  Divisor window_width;
  int channel;
  int top;
  int left;
  int depth;
} Batch;

typedef struct {
  Divisor batches;
  Divisor batch_tiles;
  Divisor band_tiles;
  Divisor splits;
  int held_tiles;
  int whole_tiles;
  int shared_tiles;
  int tile_stages;  // of the deepest batch
  int interleaves_batches;
} Schedule;

typedef struct {
  int batch;
  int held_line;
  int shared_line;
  int split_tile;  // counts the tiles whose depth is split, and is negative for the others
  int split;
} Share;

// Tiles go down bands of held tiles, so that those that run together share their operands.
#define BAND_HEIGHT 8

INLINE Share share_of(Schedule schedule) {
  Share share;
  int tile = get_group_id(0);
  share.split_tile = tile - schedule.whole_tiles;
  share.split = 0;
  if (share.split_tile >= 0) {
    share.split = take_digit(&share.split_tile, schedule.splits);
    tile = schedule.whole_tiles + share.split_tile;
  }
  if (schedule.interleaves_batches) {
    share.batch = take_digit(&tile, schedule.batches);
  } else {
    share.batch = tile;
    tile = take_digit(&share.batch, schedule.batch_tiles);
  }
  const uint in_band = take_digit(&tile, schedule.band_tiles);
  const uint band_top = tile * BAND_HEIGHT;
  const uint band_height = min(schedule.held_tiles - band_top, (uint)BAND_HEIGHT);
  share.held_line = (band_top + in_band % band_height) * HELD_LINES;
  share.shared_line = in_band / band_height * WIDTH;
  return share;
}

// For each strip of 16 shared lines, a work-item has its two held lines by four shared ones.
typedef float4 Totals[STRIPS][2];

// Of the two that a work-item has.
INLINE int first_held_line(Share share) { return share.held_line + (uint)get_local_id(0) / 4 * 2; }

// One batch as a problem of its own, with all that the program knows as constants.
INLINE Problem problem_of(Problem problem, Batch batch) {
  problem.a.start = batch.a_start;
  problem.b.start = batch.b_start;
  problem.y.start = batch.y_start;
  problem.patches.window_width = batch.window_width;
  problem.patches.top = batch.top;
  problem.patches.left = batch.left;
  problem.depth = batch.depth;
  if (SWAPPED) problem.y.scattered = false;
  problem.finish.storage = F32;
  problem.finish.aligned = Y_ALIGNED;
  return problem;
}

// The steps of the depth from x up to y.
INLINE int2 range_of(Share share, Schedule schedule, int depth) {
  if (share.split_tile < 0) return (int2)(0, depth);
  const int stages = (depth + STAGE_DEPTH - 1) / STAGE_DEPTH;
  const int first = quotient(stages * share.split, schedule.splits);
  const int last = quotient(stages * (share.split + 1), schedule.splits);
  return (int2)(first * STAGE_DEPTH, min(last * STAGE_DEPTH, depth));
}
