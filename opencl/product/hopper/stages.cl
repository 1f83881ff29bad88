// The ring of stages in shared memory: one work-item has the copy engine fill them, and the
// consumers multiply them. A stage holds a slice of the depth for the tile's slabs and its columns.

#include "product/hopper/work.cl"

#define PART 16  // the depth of a wgmma
#define SLICE_BYTES (2 * SLICE)
#define SLAB_BYTES (SLAB_ROWS * SLICE_BYTES)
// An operand that runs along its rows is kept in blocks of [SLICE][rows]: slabs, or B_BLOCK
// columns.
#define B_BLOCKS ((WIDTH + B_BLOCK - 1) / B_BLOCK)
#define B_BYTES (SLICE_BYTES * (B_ALONG_ROWS ? B_BLOCKS * B_BLOCK : WIDTH))
#define B_OFFSET (SLABS * SLAB_BYTES)
#define STAGE_BYTES (B_OFFSET + B_BYTES)

typedef struct {
  uint memory;
  uint filled;   // an mbarrier for each stage
  uint emptied;  // likewise
} Stages;

// Each warp that reads a stage says when it has done.
INLINE void create_stages(Stages stages) {
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    create_mbarrier(stages.filled + stage * MBARRIER_BYTES, 1);
  }
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    create_mbarrier(stages.emptied + stage * MBARRIER_BYTES, 4 * CONSUMERS);
  }
  publish_mbarriers();
}

INLINE void load_columns(uint to, Map map, const Tile* tile, int channel, int2 tap, uint filled) {
  const int matrix = tile->layer.b_matrix;
  if (!B_ALONG_ROWS) {
    load_box_5d(to, map, (int4)(channel, tile->column, tap.x, tap.y), matrix, filled);
    return;
  }
  UNROLL for (int block = 0; block < B_BLOCKS; ++block) {
    const int4 at = (int4)(tile->column + B_BLOCK * block, channel, 0, 0);
    load_box_5d(to + block * B_BLOCK * SLICE_BYTES, map, at, matrix, filled);
  }
}

// Steps count (tap y, tap x, slice of the channels). Slice 0 is the tail: it ends with the
// channels, and its parts that overlap another slice are skipped.
INLINE void load_tile(const Geometry* geometry, const Schedule* schedule, const Tile* tile,
                      Map a_map, Map b_map, Stages stages, Ring* ring) {
  const Layer layer = tile->layer;
  Pixel corners[SLABS];
  UNROLL for (int i = 0; i < SLABS; ++i) {
    corners[i] = slab_corner(geometry, tile->first_slab + i);
    if (PLAIN) continue;
    corners[i].x = corners[i].x * geometry->x.stride - layer.x.before;
    corners[i].y = corners[i].y * geometry->y.stride - layer.y.before;
  }
  int slice = tile->first_slice;
  int tap_y = (uint)tile->first_tap / (uint)layer.x.taps;
  int tap_x = tile->first_tap - tap_y * layer.x.taps;
#pragma unroll 1
  for (int step = 0; step < tile->steps; ++step) {
    const uint to = stages.memory + ring->stage * STAGE_BYTES;
    const uint filled = stages.filled + ring->stage * MBARRIER_BYTES;
    const int channel = slice == 0 ? schedule->tail_channel : (slice - 1) * SLICE;
    await_phase(stages.emptied + ring->stage * MBARRIER_BYTES, ring->parity ^ 1);
    arrive_expecting(filled, schedule->stage_bytes);
    const int2 filter_tap = (int2)(layer.x.first_tap + tap_x * geometry->x.tap_step,
                                   layer.y.first_tap + tap_y * geometry->y.tap_step);
    load_columns(to + B_OFFSET, b_map, tile, channel, filter_tap, filled);
    UNROLL for (int i = 0; i < SLABS; ++i) {
      int4 at = (int4)(channel, corners[i].x + tap_x * geometry->x.dilation,
                       corners[i].y + tap_y * geometry->y.dilation, corners[i].image);
      if (A_ALONG_ROWS) at = (int4)(corners[i].x, channel, 0, corners[i].image);
      load_box_5d(to + i * SLAB_BYTES, a_map, at, layer.a_matrix, filled);
    }
    advance(ring, STAGES);
    if (++slice < schedule->slices || PLAIN) continue;
    slice = 0;
    if (++tap_x < layer.x.taps) continue;
    tap_x = 0;
    ++tap_y;
  }
}

INLINE void release_stage(Stages stages, uint stage) {
  if (get_local_id(0) % 32 == 0) arrive(stages.emptied + stage * MBARRIER_BYTES);
}

INLINE ulong describe_operand(uint address, bool along_rows, uint block, int part) {
  if (!along_rows) return describe_tile(address, SLICE_BYTES, 16) + part * 2;
  return describe_tile(address, 2 * block, block * SLICE_BYTES) + part * 2 * block;
}

INLINE void multiply_part(uint stage, uint consumer, int part, bool adds, Sums sums) {
  const uint slabs = stage + consumer * SLABS_EACH * SLAB_BYTES;
  const ulong b = describe_operand(stage + B_OFFSET, B_ALONG_ROWS, B_BLOCK, part);
  UNROLL for (int i = 0; i < SLABS_EACH; ++i) {
    const ulong a = describe_operand(slabs, A_ALONG_ROWS, SLAB_ROWS, part) + i * (SLAB_BYTES / 16);
    MULTIPLY_TILES(WIDTH, a, b, A_ALONG_ROWS, B_ALONG_ROWS, adds, sums[i]);
  }
}

INLINE void multiply_stage(const Schedule* schedule, uint stage, uint consumer, int slice,
                           bool adds, Sums sums) {
  if (slice > 0 || schedule->tail_parts == SLICE / PART) {
    begin_wgmma();
    UNROLL for (int part = 0; part < SLICE / PART; ++part) {
      multiply_part(stage, consumer, part, adds || part > 0, sums);
    }
    commit_wgmma();
    return;
  }
  int part = 0;
#pragma unroll 1
  do {
    begin_wgmma();
    multiply_part(stage, consumer, schedule->skipped_parts + part, adds || part > 0, sums);
    commit_wgmma();
  } while (++part < schedule->tail_parts);
}

// Leaves the last stage's multiplications running, and gives that stage. Where they take long, the
// other consumer fills the gap between two stages, so a stage is released before the next starts.
INLINE uint start_tile(const Schedule* schedule, const Tile* tile, uint consumer, Stages stages,
                       Ring* ring, Sums sums) {
  const bool releases_early = SLABS * WIDTH > 384;
  uint previous = 0;
  int step = 0;
  int slice = tile->first_slice;
#pragma unroll 1
  while (true) {
    const uint stage = ring->stage;
    await_phase(stages.filled + stage * MBARRIER_BYTES, ring->parity);
    multiply_stage(schedule, stages.memory + stage * STAGE_BYTES, consumer, slice, step > 0, sums);
    if (++slice == schedule->slices) slice = 0;
    advance(ring, STAGES);
    if (!releases_early) {
      AWAIT_WGMMA(1);
      if (step > 0) release_stage(stages, previous);
    }
    if (++step == tile->steps) return stage;
    if (releases_early) {
      AWAIT_WGMMA(0);
      release_stage(stages, stage);
    }
    previous = stage;
  }
}

INLINE void await_tile(Stages stages, uint last_stage, Sums sums) {
  AWAIT_WGMMA(0);
  UNROLL for (int i = 0; i < SLABS_EACH; ++i) pin(sums[i], FRAGMENTS);
  release_stage(stages, last_stage);
}
