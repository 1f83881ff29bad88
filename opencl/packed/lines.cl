// How a warp of few_rows.cl gets a chunk of x. Each part of each row is a line in shared memory,
// and then a column of mma's second operand.
#include "mixed/bands.cl"
#include "packed/fragments.cl"
#include "packed/parts.cl"

#define PARTS (X_STORAGE == F32 ? F32_PARTS : 1)
#define LINES (ROWS * PARTS)
#define TILES ((LINES + 7) / 8)
// A lane has the sums of two columns. If lines are few enough, it needs to scale only the first.
#define LINE_COLUMNS (LINES <= 4 ? 2 : 1)
// The padding spreads the lines over the banks.
#define LINE_PITCH (2 * CHUNK_DEPTH + 16)

#if PARTS == 1 && X_IS_ALIGNED
// Half a warp copies each row, asynchronously.
#define COPIES ((ROWS + 1) / 2)

typedef struct {
  int numbers[COPIES];
} Rows;

INLINE void find_rows(Rows* rows, const Mixed* problem, Routing routing, Band band, int lane) {
  UNROLL for (int i = 0; i < COPIES; ++i) {
    const int row = min(2 * i + lane / 16, band.count - 1);
    rows->numbers[i] = x_row_at(problem, routing, band.first + row);
  }
}

INLINE void start_chunk(Rows* rows, const Mixed* problem, Source x, int chunk, uint lines,
                        int lane) {
  const int depth = chunk * CHUNK_DEPTH + lane % 16 * 8;
  const bool is_inside = depth < problem->depth;
  const Source first = x + 2L * (is_inside ? depth : 0);
  UNROLL for (int i = 0; i < COPIES; ++i) {
    const int row = 2 * i + lane / 16;
    const Source from = first + (ulong)(uint)rows->numbers[i] * (2u * problem->depth);
    if (row < ROWS)
      copy_async_through_l1(lines + row * LINE_PITCH + lane % 16 * 16, from, is_inside);
  }
  commit_copies();
}

INLINE void fill_lines(Rows* rows, const Mixed* problem, Source x, int chunk, uint lines,
                       int lane) {
  AWAIT_COPIES(0);
}
#else
// Each lane loads four elements of each row. Where registers allow, it does so a turn ahead.
#define LOADS_AHEAD (ROWS <= 5)

typedef struct {
  int numbers[ROWS];
  uint4 fours[ROWS];
} Rows;

INLINE void find_rows(Rows* rows, const Mixed* problem, Routing routing, Band band, int lane) {
  UNROLL for (int i = 0; i < ROWS; ++i) {
    rows->numbers[i] = x_row_at(problem, routing, band.first + min(i, band.count - 1));
  }
}

// A word for each element, which is 0 from `count` on.
INLINE uint4 load_four(Source from, int count) {
  if (X_IS_ALIGNED) return count > 0 ? *(global const uint4*)from : (uint4)0;
  uint words[4];
  UNROLL for (int i = 0; i < 4; ++i) words[i] =
      i < count ? load_word(from, i, bytes_of(X_STORAGE)) : 0;
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void load_fours(Rows* rows, const Mixed* problem, Source x, int chunk, int lane) {
  const int depth = chunk * CHUNK_DEPTH + 4 * lane;
  UNROLL for (int i = 0; i < ROWS; ++i) {
    const long index = (long)rows->numbers[i] * problem->depth + depth;
    rows->fours[i] = load_four(x + index * bytes_of(X_STORAGE), problem->depth - depth);
  }
}

INLINE void start_chunk(Rows* rows, const Mixed* problem, Source x, int chunk, uint lines,
                        int lane) {
  if (LOADS_AHEAD) load_fours(rows, problem, x, chunk, lane);
}

INLINE void fill_lines(Rows* rows, const Mixed* problem, Source x, int chunk, uint lines,
                       int lane) {
  if (!LOADS_AHEAD) load_fours(rows, problem, x, chunk, lane);
  UNROLL for (int i = 0; i < ROWS; ++i) {
    const uint4 four = rows->fours[i];
    const uint address = lines + i * PARTS * LINE_PITCH + 8 * lane;
    if (PARTS == 1) store_shared_pair(address, four.x | four.y << 16, four.z | four.w << 16);
    float rest[4] = {as_float(four.x), as_float(four.y), as_float(four.z), as_float(four.w)};
    UNROLL for (int part = 0; PARTS > 1 && part < PARTS; ++part) {
      store_shared_pair(address + part * LINE_PITCH, take_parts(rest, rest + 1),
                        take_parts(rest + 2, rest + 3));
    }
  }
}
#endif

// Second operands, and the sum of each group, which offsets multiply.
typedef struct {
  uint2 steps[TILES][CHUNK_STEPS];
  float2 totals[TILES][CHUNK_STEPS / GROUP_STEPS];
} Chunk;

// Follows start_chunk. The lines are then free for the next.
INLINE void take_chunk(Chunk* taken, Rows* rows, const Mixed* problem, Source x, int chunk,
                       uint lines, int lane) {
  fill_lines(rows, problem, x, chunk, lines, lane);
  synchronize_warp();
  UNROLL for (int tile = 0; tile < TILES; ++tile) {
    // Columns past the last line repeat it, and their sums are dropped.
    const int line = min((8 * tile + lane % 8) / LINE_COLUMNS, LINES - 1);
    UNROLL for (int step = 0; step < CHUNK_STEPS; step += 2) {
      const uint4 two =
          load_matrices(lines + line * LINE_PITCH + lane / 8 * 16 + 2 * STEP_DEPTH * step);
      taken->steps[tile][step] = (uint2)(two.x, two.y);
      taken->steps[tile][step + 1] = (uint2)(two.z, two.w);
    }
    UNROLL for (int group = 0; HAS_OFFSETS && group < CHUNK_STEPS / GROUP_STEPS; ++group) {
      uint totals[4] = {0, 0, 0, 0};
      UNROLL for (int i = 0; i < GROUP_STEPS; ++i) {
        multiply_fragments((uint4)ONES, taken->steps[tile][group * GROUP_STEPS + i], totals);
      }
      taken->totals[tile][group] = (float2)(as_float(totals[0]), as_float(totals[1]));
    }
  }
  synchronize_warp();
}
