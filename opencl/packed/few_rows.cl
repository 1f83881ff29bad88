// Few rows of x on packed weights, whose time is that of reading those. A group multiplies STRIPS
// strips by ROWS rows, and its warps take the chunks in turn. The weights are the first operand of
// mma.
#include "mixed/splits.cl"
#include "nvidia/bulk.cl"
#include "nvidia/streaming.cl"
#include "packed/lines.cl"

#define WARPS (GROUP / WARP)
#define TILE_COLUMNS (STRIPS * STRIP_ROWS)
#define TURN_BYTES (STRIPS * UNIT_BYTES)

#define STAGES_OFFSET (WARPS * LINES * LINE_PITCH)
#define MBARRIERS_OFFSET (STAGES_OFFSET + WARPS * TURN_BYTES)

// Where the copy engine puts a warp's next units, while those of this turn are in registers. More
// stages than one were slower on an H100.
typedef struct {
  uint units;
  uint filled;
  uint parity;
} Stage;

// For one lane.
INLINE void start_units(Stage stage, Source from) {
  arrive_expecting(stage.filled, TURN_BYTES);
  stream_bytes(stage.units, from, TURN_BYTES, stage.filled,
               streaming_policy(/*evicted_first=*/true));
}

// The stage is then free for the next.
INLINE void take_units(Unit* units, Stage* stage, int lane) {
  await_phase(stage->filled, stage->parity);
  stage->parity ^= 1;
  UNROLL for (int i = 0; i < STRIPS; ++i) {
    UNROLL for (int step = 0; step < CHUNK_STEPS; ++step) {
      read_unit(units + i, stage->units + i * UNIT_BYTES, lane, step);
    }
  }
  fence_for_engines();
  synchronize_warp();
}

// Tensor cores truncate as they accumulate, so they sum a chunk at most, and f32 additions the
// rest.
INLINE void multiply_unit(const Unit* unit, const Chunk* x, float4* sums) {
  UNROLL for (int first = 0; first < CHUNK_STEPS; first += SUM_STEPS) {
    uint partial[TILES][4] = {{0}};
    UNROLL for (int step = first; step < first + SUM_STEPS; ++step) {
      const uint4 weights = decoded_step(unit, step);
      UNROLL for (int tile = 0; tile < TILES; ++tile) {
        multiply_fragments(weights, x->steps[tile][step], partial[tile]);
      }
    }
    const float2 scales = scales_of_sum(unit, first);
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
      sums[tile] += scales.xxyy * as_floats(partial[tile]);
    }
  }
  UNROLL for (int group = 0; HAS_OFFSETS && group < CHUNK_STEPS / GROUP_STEPS; ++group) {
    const float2 offsets = (float2)(group_offset(unit, 0, group), group_offset(unit, 1, group));
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
      sums[tile] += offsets.xxyy * x->totals[tile][group].xyxy;
    }
  }
}

INLINE void stash_sums(const float4 sums[STRIPS][TILES], uint lines, int lane) {
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
      const int line = (8 * tile + lane % 4 * 2) / LINE_COLUMNS;
      const uint address = lines + line * LINE_PITCH + 4 * (strip * STRIP_ROWS + lane / 4 * 2);
      const uint4 bits = as_uint4(sums[strip][tile]);
      if (line < LINES) store_shared_pair(address, bits.x, bits.z);
      if (LINE_COLUMNS == 1 && line + 1 < LINES)
        store_shared_pair(address + LINE_PITCH, bits.y, bits.w);
    }
  }
}

// Over the warps and the parts, the least first.
INLINE float total_at(uint memory, int row, int column) {
  float total = 0.0f;
  UNROLL for (int part = PARTS - 1; part >= 0; --part) {
    const uint address = memory + (row * PARTS + part) * LINE_PITCH + 4 * column;
    UNROLL for (int warp = 0; warp < WARPS; ++warp) {
      total += as_float(load_shared_word(address + warp * LINES * LINE_PITCH));
    }
  }
  return total;
}

// The grid lies as [split, tile of strips, band], so groups that read the same weights are
// neighbours.
KERNEL void packed_few_rows(MIXED_PARAMETERS, global const uchar* units, int strips, int chunks,
                            global const int* sorted, global const Band* bands, Divisor band_count,
                            global float* partials, global uint* counters) {
  DECLARE_SHARED(memory, MBARRIERS_OFFSET + WARPS * MBARRIER_BYTES);
  local int joins;
  const Tensors tensors = MIXED_TENSORS;
  const Routing routing = {sorted, bands};
  const uint tile = get_group_id(0);
  const int split = get_group_id(1);
  int across = tile;
  const Band band = band_at(&given, tensors.routes, routing, take_digit(&across, band_count), ROWS);
  if (band.count == 0) return;
  const int first_strip = across * STRIPS;
  const int item = get_local_id(0);
  const int warp = uniform((uint)item / WARP);
  const int lane = (uint)item % WARP;
  const uint lines = memory + warp * LINES * LINE_PITCH;
  const int split_chunks = given.split_depth / CHUNK_DEPTH;
  const int begin = split * split_chunks + warp;
  const int end = min((split + 1) * split_chunks, chunks);

  if (item < TILE_COLUMNS) prefetch_bias(&given, tensors.bias, first_strip * STRIP_ROWS + item);

  float4 sums[STRIPS][TILES];
  UNROLL for (int i = 0; i < STRIPS * TILES; ++i) sums[i / TILES][i % TILES] = 0.0f;
  if (begin < end) {
    Source w = units + (((long)band.expert * chunks + begin) * strips + first_strip) * UNIT_BYTES;
    Stage stage = {memory + STAGES_OFFSET + warp * TURN_BYTES,
                   memory + MBARRIERS_OFFSET + warp * MBARRIER_BYTES};
    if (is_elected()) {
      create_mbarrier(stage.filled, 1);
      publish_mbarriers();
      start_units(stage, w);
    }
    Rows rows;
    find_rows(&rows, &given, routing, band, lane);
    start_chunk(&rows, &given, tensors.x, begin, lines, lane);

#pragma unroll 1
    for (int chunk = begin; chunk < end; chunk += WARPS) {
      const bool has_next = chunk + WARPS < end;
      Chunk x;
      take_chunk(&x, &rows, &given, tensors.x, chunk, lines, lane);
      if (has_next) start_chunk(&rows, &given, tensors.x, chunk + WARPS, lines, lane);
      Unit held[STRIPS];
      take_units(held, &stage, lane);
      w += (long)strips * (WARPS * UNIT_BYTES);
      if (has_next && is_elected()) start_units(stage, w);
      UNROLL for (int i = 0; i < STRIPS; ++i) multiply_unit(held + i, &x, sums[i]);
    }
  }
  stash_sums(sums, lines, lane);
  barrier(CLK_LOCAL_MEM_FENCE);

  const int place = (uint)item % TILE_COLUMNS;
  const int column = first_strip * STRIP_ROWS + place;
  const int first_row = column < given.columns ? (uint)item / TILE_COLUMNS : ROWS;
#pragma unroll 1
  for (int row = first_row; row < band.count; row += GROUP / TILE_COLUMNS) {
    deliver_sum(&given, &tensors, partials, split, y_row_at(routing, band.first + row), column,
                total_at(memory, row, place));
  }
  if (!joins_splits(&given, counters + tile, &joins)) return;
#pragma unroll 1
  for (int row = first_row; row < band.count; row += GROUP / TILE_COLUMNS) {
    join_output(&given, tensors.bias, tensors.y, partials, y_row_at(routing, band.first + row),
                column);
  }
}
