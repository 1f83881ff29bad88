// The arguments of the product on Hopper, and the tiles that a work-group takes. See geometry.h.
// PLAIN promises a window of one tap over one line of pixels, and layers that can be counted.

#define LANES 4
#include "common/divisor.cl"
#include "layer/finish.cl"
#include "nvidia/bulk.cl"
#include "nvidia/wgmma.cl"

#define SLAB_ROWS 64
#define SLABS (CONSUMERS * SLABS_EACH)
#define FRAGMENTS (WIDTH / 8)
typedef uint Sums[SLABS_EACH][FRAGMENTS][4];

typedef struct {
  int first_tap;
  int taps;
  int before;
  int first_output;
} Phase;

typedef struct {
  int a_matrix;
  int b_matrix;
  int batch;
  int unused;
  Phase x;
  Phase y;
} Layer;

typedef struct {
  Divisor slabs;
  Divisor box;
  long y_stride;
  int outputs;
  int output_step;
  int stride;
  int dilation;
  int tap_step;
  int last_corner;
} Walk;

typedef struct {
  Walk x;
  Walk y;
  Walk image;
  Layer first_layer;
  long y_batch_stride;
  int columns;
  int channels_per_batch;
} Geometry;

typedef struct {
  Divisor splits;
  Divisor layer_tiles;
  Divisor band_tiles;
  Divisor band_height;
  Divisor last_band_height;
  int last_band;
  int across;
  int turns;
  int slices;
  int stage_bytes;
  int a_is_batched;
  int b_is_batched;
  int tail_channel;
  int skipped_parts;
  int tail_parts;
  int last_column;
  int unused;
} Schedule;

// What a work-group does in one turn: a range of the steps of one tile.
typedef struct {
  Layer layer;
  int first_slab;
  int column;
  int number;
  int split;
  int first_tap;
  int first_slice;
  int steps;
} Tile;

INLINE Layer layer_at(const Geometry* geometry, const Schedule* schedule,
                      global const Layer* layers, int index) {
  if (!PLAIN && layers != 0) return layers[index];
  Layer layer = geometry->first_layer;
  const Phase one_tap = {0, 1, 0, 0};
  if (PLAIN) layer.x = layer.y = one_tap;
  layer.a_matrix = index * schedule->a_is_batched;
  layer.b_matrix = index * schedule->b_is_batched;
  layer.batch = index;
  return layer;
}

// Tiles go down bands of tile rows, so that those that run together share their operands. Every
// other band runs backwards, and so starts with columns that are still in the cache.
INLINE Tile tile_at(const Geometry* geometry, const Schedule* schedule, global const Layer* layers,
                    int turn) {
  Tile tile;
  tile.number = turn;
  tile.split = SPLIT ? take_digit(&tile.number, schedule->splits) : 0;
  int layer = tile.number;
  int band = take_digit(&layer, schedule->layer_tiles);
  int across = take_digit(&band, schedule->band_tiles);
  int down = band * (int)schedule->band_height.value;
  if (band == schedule->last_band) {
    down += take_digit(&across, schedule->last_band_height);
  } else {
    down += take_digit(&across, schedule->band_height);
  }
  if (band & 1) across = schedule->across - 1 - across;
  tile.layer = layer_at(geometry, schedule, layers, layer);
  tile.first_slab = down * SLABS;
  tile.column = min(across * WIDTH, schedule->last_column);
  tile.first_tap = 0;
  tile.first_slice = 0;
  tile.steps = tile.layer.x.taps * tile.layer.y.taps * schedule->slices;
  if (SPLIT) {
    const uint first_step = quotient(tile.steps * tile.split, schedule->splits);
    tile.steps = quotient(tile.steps * (tile.split + 1), schedule->splits) - first_step;
    if (!PLAIN) tile.first_tap = first_step / (uint)schedule->slices;
    tile.first_slice = first_step - tile.first_tap * schedule->slices;
  }
  return tile;
}

typedef struct {
  int x;
  int y;
  int image;
} Pixel;

// Loads from outside a tensor are slow. So the last slab along an axis overlaps the one before it,
// as does the last tile across, and both store the same bits there.
INLINE int corner_along(const Walk* walk, int slab) {
  return min(slab * (int)walk->box.value, walk->last_corner);
}

// A slab past the last one repeats another.
INLINE Pixel slab_corner(const Geometry* geometry, int slab) {
  Pixel corner = {corner_along(&geometry->x, slab), 0, 0};
  if (PLAIN) return corner;
  corner.x = corner_along(&geometry->x, take_digit(&slab, geometry->x.slabs));
  corner.y = corner_along(&geometry->y, take_digit(&slab, geometry->y.slabs));
  corner.image = corner_along(&geometry->image, slab);
  return corner;
}
