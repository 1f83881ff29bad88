// A recurrent state that stays in a GPU's registers through all the tokens. A team of TEAM
// work-items holds a line of SIZE floats, each of them QUADS vectors of four. Each token's operands
// are loaded while the one before is worked on. NAME_STORAGE is the type of each tensor, or ABSENT.
#include "common/reals.cl"
#include "scan/state.cl"

#define TOTAL float
INLINE float merge(float a, float b, int op) { return a + b; }
#include "common/team.cl"

#define FOR_QUADS(quad) UNROLL for (int quad = 0; quad < QUADS; ++quad)

INLINE int position_of(int quad) { return (quad * TEAM + get_local_id(0) % TEAM) * LANES; }
INLINE bool is_in_line(int quad) {
  return (quad + 1) * TEAM * LANES <= SIZE || position_of(quad) < SIZE;
}

// The work-item's vectors of a line that starts at `start`, and zeros past its end.
INLINE void load_line(Packed* quads, Source data, Index start, int storage) {
  FOR_QUADS(quad) {
    quads[quad] = 0;
    if (storage == ABSENT || !is_in_line(quad)) continue;
    const int bytes = bytes_of(storage);
    quads[quad] = load_whole(data + (long)(start + position_of(quad)) * bytes, bytes);
  }
}

INLINE Floats values_of(Packed quad, int storage) {
  return storage == ABSENT ? (Floats)0.0f : decode(quad, unscaled(storage));
}

INLINE uint load_single(Source data, Index index, int storage) {
  return storage == ABSENT ? 0 : load_word(data, index, bytes_of(storage));
}

INLINE float value_of(uint single, int storage) {
  return values_of((Packed)(single, 0, 0, 0), storage).x;
}

// Every work-item of the group must call this.
INLINE float sum_over_team(Floats terms, local float* scratch) {
  const Share team = {.team = TEAM, .spacing = 1};
  return merge_members(sum_of_quad(terms), 0, team, scratch);
}

// Teams past the last line repeat it, and store nothing.
INLINE Index line_of_team(long lines) {
  return min((Index)(get_global_id(0) / TEAM), (Index)lines - 1);
}
INLINE bool has_a_line(long lines) { return get_global_id(0) / TEAM < lines; }
