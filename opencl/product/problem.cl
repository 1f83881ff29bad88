// The arguments of a matrix product, and how its sums reach the output. See problem.h.

#include "common/divisor.cl"
#include "layer/finish.cl"

#define ALONG_DEPTH 0
#define ALONG_ROWS 1
#define PATCHES 2

typedef struct {
  long start;
  long matrix_stride;
  long image_stride;
  long y_stride;
  long x_stride;
  long channel_stride;
  int matrices;
  int images;
  int height;
  int width;
  int channels;
  int storage;
  int zero_point;
  int layout;
  int aligned;
  int constant_values;
} Operand;

typedef struct {
  Divisor out_height;
  Divisor out_width;
  Divisor window_width;
  Divisor channels;
  int stride_y, stride_x;
  int dilation_y, dilation_x;
  int top, left;
} Patches;

typedef struct {
  long start;
  long batch_stride;
  long image_stride;
  long y_stride;
  long x_stride;
  int channels_per_batch;
  int scattered;
} Destination;

typedef struct {
  Operand a;
  Operand b;
  Destination y;
  Patches patches;
  Finish finish;
  int batches;
  int rows;
  int columns;
  int depth;
  int splits;
  int split_depth;
} Problem;

#define PRODUCT_PARAMETERS                                                     \
  INPUT(a), INPUT(b), INPUT(bias), OUTPUT(y), global const float *multipliers, \
      global const int2 *pairs, global int *partials, Problem problem

// Tells the compiler what a specialized program was built for.
INLINE Problem specialized(Problem problem) {
#ifdef A_STORAGE
  problem.a.storage = A_STORAGE;
  problem.a.layout = A_LAYOUT;
  problem.b.storage = B_STORAGE;
  problem.b.layout = B_LAYOUT;
  problem.finish.storage = Y_STORAGE;
#endif
#ifdef A_ALIGNED
  problem.a.aligned = A_ALIGNED;
  problem.b.aligned = B_ALIGNED;
  problem.finish.bias_storage = BIAS_STORAGE;
  problem.finish.aligned = Y_ALIGNED;
#endif
  return problem;
}

// A work-group's share: a block of one batch's output, summed over a range of the depth.
typedef struct {
  int batch;
  int split;
  int row;
  int column;
  int depth_begin;
  int depth_end;
  long a_start;
  long b_start;
} Tile;

// Tiles go down bands of eight tile rows, so that those that run together share their operands.
INLINE Tile tile_of(const Problem* problem, global const int2* pairs, uint height, uint width) {
  const uint down = (problem->rows + height - 1) / height;
  const uint across = (problem->columns + width - 1) / width;
  const uint layer = (uint)get_group_id(0) / (down * across);
  const uint place = (uint)get_group_id(0) % (down * across);
  const uint band = place / (8 * across) * 8;
  const uint band_height = min(down - band, 8u);
  const uint in_band = place - band * across;
  Tile tile;
  tile.batch = layer / (uint)problem->splits;
  tile.split = layer % (uint)problem->splits;
  tile.row = (band + in_band % band_height) * height;
  tile.column = in_band / band_height * width;
  tile.depth_begin = tile.split * problem->split_depth;
  tile.depth_end = tile.depth_begin + min(problem->split_depth, problem->depth - tile.depth_begin);
  const int2 pair = tile.batch == 0 ? (int2)0 : pairs[tile.batch];
  tile.a_start = problem->a.start + pair.x * problem->a.matrix_stride;
  tile.b_start = problem->b.start + pair.y * problem->b.matrix_stride;
  return tile;
}

// A place in an image, which may be in its padding, and the offset that it has or would have.
typedef struct {
  long offset;
  int y;
  int x;
} Place;

// The corner of the patch that a row of the product stands for.
INLINE Place patch_corner(const Problem* problem, int row) {
  Place corner;
  corner.x = take_digit(&row, problem->patches.out_width) * problem->patches.stride_x -
             problem->patches.left;
  corner.y = take_digit(&row, problem->patches.out_height) * problem->patches.stride_y -
             problem->patches.top;
  corner.offset = row * problem->a.image_stride + corner.y * problem->a.y_stride +
                  corner.x * problem->a.x_stride;
  return corner;
}

// Where a step of the depth lies from a patch's corner.
INLINE Place patch_tap(const Problem* problem, int step) {
  const int channel = take_digit(&step, problem->patches.channels);
  Place tap;
  tap.x = take_digit(&step, problem->patches.window_width) * problem->patches.dilation_x;
  tap.y = step * problem->patches.dilation_y;
  tap.offset = tap.y * problem->a.y_stride + tap.x * problem->a.x_stride + channel;
  return tap;
}

INLINE bool in_image(const Problem* problem, Place corner, Place tap) {
  return ((uint)(corner.y + tap.y) < (uint)problem->a.height) &
         ((uint)(corner.x + tap.x) < (uint)problem->a.width);
}

INLINE long output_row(const Problem* problem, int batch, int row) {
  long offset = problem->y.start + batch * problem->y.batch_stride;
  if (!problem->y.scattered) return offset + row * problem->y.x_stride;
  offset += take_digit(&row, problem->patches.out_width) * problem->y.x_stride;
  offset += take_digit(&row, problem->patches.out_height) * problem->y.y_stride;
  return offset + row * problem->y.image_stride;
}

// Partial sums lie as [batch, split, row, column], with rows padded to whole vectors.
INLINE long partial_row(const Problem* problem, int batch, int split, int row) {
  const long layer = (long)batch * problem->splits + split;
  return (layer * problem->rows + row) * ((problem->columns + 15) & ~15);
}

INLINE Channels channels_at(const Problem* problem, Source bias, global const float* multipliers,
                            int batch, int column) {
  const long channel = (long)batch * problem->y.channels_per_batch + column;
  return load_channels(problem->finish, problem->a.storage, bias, multipliers, channel,
                       problem->columns - column);
}

// Where deliver() puts a row of the tile's sums.
INLINE long delivery_row(const Problem* problem, Tile tile, int row) {
  return problem->splits > 1 ? partial_row(problem, tile.batch, tile.split, row)
                             : output_row(problem, tile.batch, row);
}

// Finishes sums over the whole depth, and leaves others for join_splits. `sums` holds the bits of
// floats or of integers, as the operands are.
INLINE void deliver(const Problem* problem, Ints sums, Channels channels, Target y,
                    global int* partials, long row_offset, int column) {
  if (problem->splits > 1) {
    *(global Ints*)(partials + row_offset + column) = sums;
    return;
  }
  const Results results = is_float(problem->a.storage) ? biased(LANED(as_float)(sums), channels)
                                                       : rescaled(sums, channels);
  store_clamped(results, channels, problem->finish, y, row_offset + column,
                problem->columns - column);
}
