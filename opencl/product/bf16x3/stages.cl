// How a group's warps read both operands, and write a stage: STAGE_DEPTH steps of the shared lines,
// cut into parts, as wgmma reads them.

#include "nvidia/barriers.cl"
#include "nvidia/wgmma.cl"
#include "product/bf16x3/fragments.cl"
#include "product/bf16x3/share.cl"

// A stage holds each part of the shared lines in turn.
#define STAGE_ROW_BYTES (2 * STAGE_DEPTH)
#define PART_BYTES (WIDTH * STAGE_ROW_BYTES)
#define STAGE_BYTES (PARTS * PART_BYTES)
#define HALVES (STAGE_DEPTH / FRAGMENT_SIDE)
// Each warp keeps to one half of a stage's depth, in every few strips of the shared lines.
#define STRIPS_AT_ONCE (WARPS / HALVES)
#define WARP_STRIPS ((STRIPS + STRIPS_AT_ONCE - 1) / STRIPS_AT_ONCE)

// What a lane reads of both operands.
typedef struct {
  Side held;
  Side shared;
  Place held_lines[2];
  Place shared_lines[WARP_STRIPS][2];
  int end;
  uint warp;
} Reader;

INLINE uint lane() { return get_local_id(0) % 32; }
INLINE uint warp_strip(uint warp, int index) { return warp / HALVES + index * STRIPS_AT_ONCE; }

INLINE bool has_strip(uint warp, int index) {
  return (index + 1) * STRIPS_AT_ONCE <= STRIPS || warp_strip(warp, index) < STRIPS;
}

INLINE void begin_reading(const Problem* problem, Share share, Side a, Side b, int end,
                          Reader* reader) {
  reader->held = SWAPPED ? b : a;
  reader->shared = SWAPPED ? a : b;
  reader->end = end;
  reader->warp = uniform(get_local_id(0) / 32);
  locate_pair(problem, reader->held, first_held_line(share), reader->held_lines);
  UNROLL for (int i = 0; i < WARP_STRIPS; ++i) {
    const int line = warp_strip(reader->warp, i) * FRAGMENT_SIDE + lane() / 4 * 2;
    locate_pair(problem, reader->shared, share.shared_line + line, reader->shared_lines[i]);
  }
}

INLINE void read_held(const Problem* problem, const Reader* reader, int depth, Fragment* read) {
  UNROLL for (int i = 0; i < HALVES; ++i) {
    const int step = depth + i * FRAGMENT_SIDE + lane() % 4 * 4;
    read[i] = load_fragment(problem, reader->held, reader->held_lines, step, reader->end);
  }
}

INLINE void read_shared(const Problem* problem, const Reader* reader, int depth, Fragment* read) {
  const int step = depth + reader->warp % HALVES * FRAGMENT_SIDE + lane() % 4 * 4;
  UNROLL for (int i = 0; i < WARP_STRIPS; ++i) {
    const int end = has_strip(reader->warp, i) ? reader->end : 0;
    read[i] = load_fragment(problem, reader->shared, reader->shared_lines[i], step, end);
  }
}

INLINE void write_stage(uint warp, const Fragment* read, uint stage) {
  const uint line = warp_strip(warp, 0) * FRAGMENT_SIDE + lane() % 16;
  const uint first = stage + swizzled(line, warp % HALVES * 2 + lane() / 16, STAGE_ROW_BYTES);
  UNROLL for (int i = 0; i < WARP_STRIPS; ++i) {
    if (!has_strip(warp, i)) continue;
    uint4 parts[PARTS];
    cut_fragment(read[i], parts);
    UNROLL for (int part = 0; part < PARTS; ++part) {
      const uint offset = i * STRIPS_AT_ONCE * FRAGMENT_SIDE * STAGE_ROW_BYTES + part * PART_BYTES;
      store_matrices(first + offset, parts[part]);
    }
  }
  fence_for_engines();
}
