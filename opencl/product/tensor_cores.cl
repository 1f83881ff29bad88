// The product on NVIDIA's tensor cores, for f16, bf16 and 8-bit operands: with wgmma if HOPPER is
// set, and otherwise with mma.sync. cp.async keeps a ring of STAGES stages filled ahead of it.

#define LANES 4
#include "nvidia/wgmma.cl"
#include "product/stages.cl"

// A warp's outputs, in fragments of 16 x 8. Its fragments of rows alternate with other warps'.
#define FRAGMENTS_DOWN (TILE_ROWS / WARPS_DOWN / 16)
#define FRAGMENTS_ACROSS (TILE_COLUMNS / WARPS_ACROSS / 8)
typedef uint Sums[FRAGMENTS_DOWN][FRAGMENTS_ACROSS][4];

INLINE uint warp_row(int fragment) {
  return 16 * ((uint)get_local_id(0) / 32 % WARPS_DOWN + fragment * WARPS_DOWN);
}

INLINE uint warp_column(int fragment) {
  return 8 * ((uint)get_local_id(0) / 32 / WARPS_DOWN * FRAGMENTS_ACROSS + fragment);
}

#if HOPPER

INLINE void multiply_stage(uint stage, Sums sums) {
  const uint first_row = warp_row(0) / 64 * 64;
  const ulong a = describe_tile(stage + first_row * ROW_BYTES, ROW_BYTES, 16);
  const ulong b = B_LAYOUT == ALONG_ROWS ? describe_tile(stage + B_OFFSET, 128, BLOCK_BYTES)
                                         : describe_tile(stage + B_OFFSET, ROW_BYTES, 16);
  begin_wgmma();
  // Adding to a description moves its address, in units of 16 bytes.
  UNROLL for (int step = 0; step < ROW_BYTES / 32; ++step) {
    const ulong b_step = b + step * (B_LAYOUT == ALONG_ROWS ? 128 : 2);
    UNROLL for (int i = 0; i < FRAGMENTS_DOWN; ++i) {
      const ulong a_step = a + i * WARPS_DOWN * ROW_BYTES + 2 * step;
      MULTIPLY_TILES(TILE_COLUMNS, a_step, b_step, 0, B_LAYOUT == ALONG_ROWS, true, sums[i]);
    }
  }
  commit_wgmma();
}

#else

INLINE void multiply_stage(uint stage, Sums sums) {
  const uint lane = get_local_id(0) % 32;
  UNROLL for (int step = 0; step < ROW_BYTES / 32; ++step) {
    uint4 a[FRAGMENTS_DOWN];
    UNROLL for (int i = 0; i < FRAGMENTS_DOWN; ++i) {
      const uint first = swizzled(warp_row(0) + lane % 16, 2 * step + lane / 16, ROW_BYTES);
      a[i] = load_matrices(stage + first + i * WARPS_DOWN * 16 * ROW_BYTES);
    }
    UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; j += 2) {
      uint4 b;
      if (B_LAYOUT == ALONG_ROWS) {
        const uint first = place_in_blocks(lane % 16, warp_column(j) / 8 + lane / 16);
        b = load_matrices_transposed(stage + first + step * 16 * 128);
      } else {
        const uint column = warp_column(0) + lane % 8 + lane / 16 * 8;
        const uint first = B_OFFSET + swizzled(column, 2 * step + lane / 8 % 2, ROW_BYTES);
        b = load_matrices(stage + first + j * 8 * ROW_BYTES);
      }
      UNROLL for (int i = 0; i < FRAGMENTS_DOWN; ++i) {
        multiply_fragments(a[i], b.xy, sums[i][j]);
        multiply_fragments(a[i], b.zw, sums[i][j + 1]);
      }
    }
  }
}

#endif

// After the corrections, shared memory holds 16 rows of sums for each warp.
#define WARP_COLUMNS (8 * FRAGMENTS_ACROSS)
#define PITCH_BYTES (4 * WARP_COLUMNS + 32)
#define CORRECTION_BYTES (4 * ITEMS * SUMMED_ROWS)

// The first of the four columns of the tile that a lane delivers.
INLINE int lane_column() { return warp_column(0) + (uint)get_local_id(0) % (WARP_COLUMNS / 4) * 4; }

// Fragments go through shared memory, so that a warp writes long runs of few rows, and each lane
// needs the bias of four columns only.
INLINE void deliver_fragments(const Problem* problem, Tile tile, Sums sums, Channels channels,
                              uint shared, Target y, global int* partials) {
  const uint lane = get_local_id(0) % 32;
  const uint rows = shared + CORRECTION_BYTES + (uint)get_local_id(0) / 32 * 16 * PITCH_BYTES;
  const int column = lane_column();
  const uint4 corrections = QUANTIZED ? load_shared(shared + 4 * (TILE_ROWS + column)) : (uint4)0;
  UNROLL for (int i = 0; i < FRAGMENTS_DOWN; ++i) {
    UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; ++j) {
      const uint to = rows + lane / 4 * PITCH_BYTES + 32 * j + lane % 4 * 8;
      store_shared_pair(to, sums[i][j][0], sums[i][j][1]);
      store_shared_pair(to + 8 * PITCH_BYTES, sums[i][j][2], sums[i][j][3]);
    }
    synchronize_warp();
#pragma unroll 2
    for (int step = 0; step < WARP_COLUMNS / 8; ++step) {
      const int in_warp = (32 * step + lane) / (WARP_COLUMNS / 4);
      const int row = warp_row(i) + in_warp;
      uint4 quad = load_shared(rows + in_warp * PITCH_BYTES + lane % (WARP_COLUMNS / 4) * 16);
      if (QUANTIZED) quad -= corrections + load_shared_word(shared + 4 * row);
      if (tile.column + column < problem->columns && tile.row + row < problem->rows) {
        deliver(problem, as_int4(quad), channels, y, partials,
                delivery_row(problem, tile, tile.row + row), tile.column + column);
      }
    }
    synchronize_warp();
  }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product_tensor_cores(
    PRODUCT_PARAMETERS) {
  DECLARE_SHARED(shared, STAGES * STAGE_BYTES);
  const Problem p = specialized(problem);
  const Tile tile = tile_of(&p, pairs, TILE_ROWS, TILE_COLUMNS);
  const int stages = (tile.depth_end - tile.depth_begin + STAGE_DEPTH - 1) / STAGE_DEPTH;
  Cursor cursor;
  begin_copies(&p, tile, DATA(a), DATA(b), &cursor);

  Sums sums = {0};
  int row_sums[SUMMED_ROWS] = {0};
  UNROLL for (int i = 0; i < STAGES - 1; ++i)
      fill_stage(&p, tile, &cursor, shared + i * STAGE_BYTES);
  uint reading = 0;
  uint writing = (STAGES - 1) * STAGE_BYTES;
#pragma unroll 1
  for (int i = 0; i < stages; ++i) {
    AWAIT_COPIES(STAGES - 2);
#if HOPPER
    fence_for_engines();
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (HOPPER) multiply_stage(shared + reading, sums);
    fill_stage(&p, tile, &cursor, shared + writing);
    if (!HOPPER) multiply_stage(shared + reading, sums);
    if (QUANTIZED) sum_stage_rows(&p, shared + reading, row_sums);
    writing = reading;
    reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
#if HOPPER
    await_wgmma();
#endif
  }
#if HOPPER
  UNROLL for (int i = 0; i < FRAGMENTS_DOWN; ++i) pin(sums[i], FRAGMENTS_ACROSS);
#endif
  const int column = min(tile.column + lane_column(), (p.columns - 1) & ~3);
  const Channels channels = channels_at(&p, DATA(bias), multipliers, tile.batch, column);
  AWAIT_COPIES(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (QUANTIZED) share_corrections(&p, row_sums, stages * STAGE_DEPTH, shared);
  deliver_fragments(&p, tile, sums, channels, shared, DATA(y), partials);
}
