// Many rows of x on packed weights. A tile is ROWS rows by a strip for each warp of
// WARPGROUPS. One more warpgroup has a work-item that copies slabs and units into a ring of STAGES.
#include "mixed/splits.cl"
#include "nvidia/bulk.cl"
#include "packed/finish.cl"
#include "packed/schedule.cl"

#define WARPS (4 * WARPGROUPS)
#define STAGE_BYTES (SLAB_BYTES + WARPS * UNIT_BYTES)
#define COPIER_REGISTERS (WARPGROUPS == 2 ? 40 : 32)
#define MULTIPLIER_REGISTERS (WARPGROUPS == 2 ? 232 : 160)

typedef struct {
  Schedule schedule;
  int strips, band_count;
  Routing routing;
  uint memory;
} Work;

// Tiles lie as [tile of strips, band], so those that read the same weights run together.
INLINE int band_number(const Work* work, int tile) { return (uint)tile % work->band_count; }
INLINE int first_strip(const Work* work, int tile) { return (uint)tile / work->band_count * WARPS; }

INLINE uint filled(const Work* work, uint stage) {
  return work->memory + STAGES * STAGE_BYTES + stage * MBARRIER_BYTES;
}
INLINE uint emptied(const Work* work, uint stage) { return filled(work, STAGES + stage); }

// A segment's band, which is empty if there is nothing to do.
INLINE Band band_of(const Mixed* problem, Source routes, const Work* work, Segment segment) {
  const Band none = {0, 0, 0};
  if (segment.begin >= segment.end) return none;
  return band_at(problem, routes, work->routing, band_number(work, segment.tile), ROWS);
}

// Strips past the last are not copied. Whatever lies in their place reaches no stored sum.
INLINE void copy_segments(const Mixed* problem, Source routes, const Work* work, Source units,
                          Source slabs) {
  const int chunks = work->schedule.chunks;
  Ring ring = {0, 1};
#pragma unroll 1
  for (int number = 0; number < segment_count(work->schedule); ++number) {
    const Segment segment = segment_at(work->schedule, number);
    const Band band = band_of(problem, routes, work, segment);
    if (band.count == 0) continue;
    const int strip = first_strip(work, segment.tile);
    const uint bytes = min(work->strips - strip, WARPS) * UNIT_BYTES;
    Source w =
        units + (((long)band.expert * chunks + segment.begin) * work->strips + strip) * UNIT_BYTES;
    Source x =
        slabs + ((long)band_number(work, segment.tile) * chunks + segment.begin) * SLAB_BYTES;
#pragma unroll 1
    for (int left = segment.end - segment.begin; left > 0; --left) {
      const uint stage = work->memory + ring.stage * STAGE_BYTES;
      await_phase(emptied(work, ring.stage), ring.parity);
      arrive_expecting(filled(work, ring.stage), SLAB_BYTES + bytes);
      load_bytes(stage + SLAB_BYTES, w, bytes, filled(work, ring.stage));
      load_bytes(stage, x, SLAB_BYTES, filled(work, ring.stage));
      w += (long)work->strips * UNIT_BYTES;
      x += SLAB_BYTES;
      advance(&ring, STAGES);
    }
  }
}

INLINE void multiply_chunks(const Work* work, int count, int warp, Ring* ring, Sums sums) {
  const int lane = (uint)get_local_id(0) % WARP;
  Sums partials[PARTIALS] = {{{0}}};
  UNROLL for (int i = 0; i < 4 * TILES; ++i) sums[i / 4][i % 4] = 0;
  pin_sums(sums);
#pragma unroll 1
  for (; count > 0; --count) {
    const uint slab = uniform(work->memory + ring->stage * STAGE_BYTES);
    await_phase(filled(work, ring->stage), ring->parity);
    multiply_unit(slab + SLAB_BYTES + warp * UNIT_BYTES, slab, lane, partials, sums);
    if (lane == 0) arrive(emptied(work, ring->stage));
    advance(ring, STAGES);
  }
  pin_sums(sums);
}

// Each warp of a shared tile stores its sums. The last to do so adds them all up, in the order of
// the depth, and gets true.
INLINE bool joins_parts(Schedule schedule, int tile, int warp, global float4* parts,
                        global uint* counters, Sums sums) {
  const int lane = (uint)get_local_id(0) % WARP;
  const int slot_vectors = WARPS * WARP * TILES;
  parts += warp * WARP * TILES + lane;
  global float4* own = parts + slot_of(schedule, tile, get_group_id(0)) * slot_vectors;
  UNROLL for (int i = 0; i < TILES; ++i) {
    uint* four = sums[i];
    own[i * WARP] = as_floats(four);
    four[0] = four[1] = four[2] = four[3] = 0;
  }
  const int2 sharers = sharers_of(schedule, tile);
  global uint* counter = counters + (tile - schedule.whole_tiles) * WARPS + warp;
  synchronize_warp();
  if (!uniform(lane == 0 && arrives_last(counter, sharers.y - sharers.x + 1))) return false;
  synchronize_warp();

#pragma unroll 1
  for (int group = sharers.x; group <= sharers.y; ++group) {
    global const float4* other = parts + slot_of(schedule, tile, group) * slot_vectors;
    UNROLL for (int i = 0; i < TILES; ++i) {
      uint* four = sums[i];
      const uint4 total = as_uint4(as_floats(four) + load_past_l1(other + i * WARP));
      four[0] = total.x, four[1] = total.y, four[2] = total.z, four[3] = total.w;
    }
  }
  return true;
}

KERNEL void packed_many_rows(MIXED_PARAMETERS, global const uchar* units, int strips,
                             global const uchar* slabs, global const int* sorted,
                             global const Band* bands, int band_count, Schedule schedule,
                             global float4* parts, global uint* counters) {
  DECLARE_SHARED(memory, STAGES * (STAGE_BYTES + 2 * MBARRIER_BYTES));
  const Tensors tensors = MIXED_TENSORS;
  const Work work = {schedule, strips, band_count, {sorted, bands}, memory};
  const int item = get_local_id(0);
  if (item < STAGES) {
    create_mbarrier(filled(&work, item), 1);
    create_mbarrier(emptied(&work, item), WARPS);
    publish_mbarriers();
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int warp = uniform((uint)item / WARP);
  if (warp >= WARPS) {
    SHRINK_REGISTERS(COPIER_REGISTERS);
    if (warp == WARPS && is_elected()) copy_segments(&given, tensors.routes, &work, units, slabs);
  } else {
    GROW_REGISTERS(MULTIPLIER_REGISTERS);
    Ring ring = {0, 0};
#pragma unroll 1
    for (int number = 0; number < segment_count(schedule); ++number) {
      const Segment segment = segment_at(schedule, number);
      if (uniform(band_of(&given, tensors.routes, &work, segment).count) == 0) continue;
      Sums sums;
      const int count = segment.end - segment.begin;
      multiply_chunks(&work, count, warp, &ring, sums);
      const bool is_part = count < schedule.chunks;
      if (is_part && !joins_parts(schedule, segment.tile, warp, parts, counters, sums)) continue;
      // Found again, since no register was free for it.
      const Band band = band_of(&given, tensors.routes, &work, segment);
      const int strip = first_strip(&work, segment.tile) + warp;
      finish_strip(&given, &tensors, work.routing, band, strip, sums);
      synchronize_warp();
    }
  }
}
