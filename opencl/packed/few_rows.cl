// Few rows of x on packed weights, whose time is that of reading those. A group multiplies STRIPS
// strips by ROWS rows, and its warps take the chunks in turn. Weights go straight to registers, as
// the first operand of mma.
#include "mixed/splits.cl"
#include "nvidia/barriers.cl"
#include "nvidia/streaming.cl"
#include "packed/lines.cl"

#define WARPS (GROUP / WARP)
#define TILE_COLUMNS (STRIPS * STRIP_ROWS)

INLINE void load_words(uint* words, Source from, int count, ulong policy) {
  if (count == 4) {
    const uint4 four = stream_four_words(from, policy);
    words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
  } else {
    const uint2 two = stream_two_words(from, policy);
    words[0] = two.x, words[1] = two.y;
  }
}

INLINE void load_unit(Unit* unit, Source from, int lane, ulong policy) {
  UNROLL for (int i = 0; i < CODE_PIECES; ++i) {
    const int offset = offset_of_codes(i, lane, CODE_BITS);
    load_words(unit->codes + 4 * i, from + offset, piece_words(i, CODE_WORDS), policy);
  }
  UNROLL for (int i = 0; i < NOTE_PIECES; ++i) {
    const int offset = offset_of_notes(i, lane, CODE_BITS, NOTE_WORDS);
    load_words(unit->notes + 4 * i, from + offset, piece_words(i, 2 * NOTE_WORDS), policy);
  }
}

typedef struct {
  Unit of_strip[STRIPS];
} Units;

INLINE void load_units(Units* units, Source from, int lane, ulong policy) {
  UNROLL for (int i = 0; i < STRIPS; ++i)
      load_unit(units->of_strip + i, from + i * UNIT_BYTES, lane, policy);
}

INLINE void copy_units(Units* to, const Units* from) {
  UNROLL for (int i = 0; i < STRIPS; ++i) {
    UNROLL for (int j = 0; j < CODE_WORDS; ++j) to->of_strip[i].codes[j] =
        from->of_strip[i].codes[j];
    UNROLL for (int j = 0; j < 2 * NOTE_WORDS; ++j) to->of_strip[i].notes[j] =
        from->of_strip[i].notes[j];
  }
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
      const uint* own = partial[tile];
      sums[tile] += scales.xxyy * as_float4((uint4)(own[0], own[1], own[2], own[3]));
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
  DECLARE_SHARED(memory, WARPS * LINES * LINE_PITCH);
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
  const ulong policy = streaming_policy(/*evicted_first=*/true);

  if (item < TILE_COLUMNS) prefetch_bias(&given, tensors.bias, first_strip * STRIP_ROWS + item);

  float4 sums[STRIPS][TILES];
  UNROLL for (int i = 0; i < STRIPS * TILES; ++i) sums[i / TILES][i % TILES] = 0.0f;
  if (begin < end) {
    Source w = units + (((long)band.expert * chunks + begin) * strips + first_strip) * UNIT_BYTES;
    Units next;
    load_units(&next, w, lane, policy);
    Rows rows;
    find_rows(&rows, &given, routing, band, lane);
    start_chunk(&rows, &given, tensors.x, begin, lines, lane);
    const long turn_bytes = (long)strips * (WARPS * UNIT_BYTES);

#pragma unroll 1
    for (int chunk = begin; chunk < end; chunk += WARPS) {
      const bool has_next = chunk + WARPS < end;
      // With WEIGHTS_AHEAD, registers hold the units of two turns.
      Units held;
      copy_units(&held, &next);
      w += turn_bytes;
      if (WEIGHTS_AHEAD && has_next) load_units(&next, w, lane, policy);
      Chunk x;
      take_chunk(&x, &rows, &given, tensors.x, chunk, lines, lane);
      if (has_next) start_chunk(&rows, &given, tensors.x, chunk + WARPS, lines, lane);
      UNROLL for (int i = 0; i < STRIPS; ++i) multiply_unit(held.of_strip + i, &x, sums[i]);
      if (!WEIGHTS_AHEAD && has_next) load_units(&next, w, lane, policy);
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
