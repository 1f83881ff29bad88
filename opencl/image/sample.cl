// resize and roi_align. A row of the walk is an output pixel, and vectors run along its channels.
#include "common/reals.cl"
#include "common/walk.cl"

// Along one axis, a coordinate lies `weight` of the way from pixel `low` to pixel `high`.
typedef struct {
  int low, high;
  float weight;
} Tap;

typedef struct {
  Divisor output_height, output_width;
  long images, height, width, channels;
  Format from, to;
} Images;

typedef struct {
  Index batch, y, x;
} Pixel;

INLINE Pixel output_pixel(Index number, Images images) {
  const Index row = divide(number, images.output_width);
  const Index batch = divide(row, images.output_height);
  return (Pixel){batch, row - batch * (Index)images.output_height.value,
                 number - row * (Index)images.output_width.value};
}

INLINE Packed load_pixel(Source x, Images images, Index batch, int row, int column, Piece at) {
  const Index pixel = (batch * (Index)images.height + row) * (Index)images.width + column;
  return load_packed(x, pixel * (Index)images.channels + at.index[COLUMN], 1, min(at.left, LANES),
                     width_of(images.from));
}

// The four corners' weighted sum, or the largest of its terms.
INLINE Floats bilinear(Source x, Images images, Index batch, Tap row, Tap column, Piece at,
                       bool largest) {
  Packed corners[4];
  UNROLL for (int corner = 0; corner < 4; ++corner) {
    corners[corner] = load_pixel(x, images, batch, corner / 2 ? row.high : row.low,
                                 corner % 2 ? column.high : column.low, at);
  }
  Floats result = largest ? -INFINITY : 0.0f;
  UNROLL for (int corner = 0; corner < 4; ++corner) {
    const bool below = corner / 2;
    const bool right = corner % 2;
    const float weight =
        (below ? row.weight : 1.0f - row.weight) * (right ? column.weight : 1.0f - column.weight);
    const Packed packed = corners[corner];
    // An infinity that has no weight must not make a NaN.
    if (largest) {
      const Floats term = weight == 0.0f ? (Floats)0.0f : decode(packed, images.from) * weight;
      result = GREATER(result, term);
    } else if (weight != 0.0f) {
      result += decode(packed, images.from) * weight;
    }
  }
  return result;
}

// Runs the statement, on a CPU in a copy of its own where both images are f32.
#define WITH_KNOWN_SINGLES(images, statement)                           \
  if (!GPU && images.from.storage == F32 && images.to.storage == F32) { \
    images.from.storage = images.to.storage = F32;                      \
    statement;                                                          \
  } else {                                                              \
    statement;                                                          \
  }

INLINE void resize_piece(Piece at, Source x, Target y, Images images, global const Tap* rows,
                         global const Tap* columns, bool copies) {
  const Pixel pixel = output_pixel(at.index[ROW], images);
  const Tap row = rows[pixel.y];
  const Tap column = columns[pixel.x];
  // An output's channels are adjacent.
  at.stride[0] = at.stride[COLUMN] = 1;
  FOR_EACH_VECTOR(at) {
    const Packed result =
        copies ? load_pixel(x, images, pixel.batch, row.low, column.low, at)
               : encode(bilinear(x, images, pixel.batch, row, column, at, false), images.to);
    store_packed(result, y, AT(at, 0), width_of(images.to));
  }
}

KERNEL void resize(WALK, INPUT(x), OUTPUT(y), Images images, global const Tap* restrict rows,
                   global const Tap* restrict columns, int copies) {
#ifdef FROM_STORAGE
  images.from.storage = FROM_STORAGE;
  images.to.storage = TO_STORAGE;
#endif
  WITH_KNOWN_SINGLES(
      images, FOR_EACH_PIECE(at) resize_piece(at, DATA(x), DATA(y), images, rows, columns, copies))
}

typedef struct {
  Format format;
  float spatial_scale;
  int sampling_ratio;
  int half_pixel;
  int largest;
} Regions;

// A bin along one axis.
typedef struct {
  float start, size;
  int samples;
} Bin;

// A bin that is larger still takes no more samples, so that no region can hang the device.
#define MOST_SAMPLES 16384.0f

INLINE Bin bin_of(float from, float to, Index number, float bins, Regions regions) {
  from *= regions.spatial_scale;
  to *= regions.spatial_scale;
  const float size = (regions.half_pixel ? to - from : fmax(to - from, 1.0f)) / bins;
  const int samples = fmin(fmax(ceil(size), 0.0f), MOST_SAMPLES);
  return (Bin){from - (regions.half_pixel ? 0.5f : 0.0f) + number * size, size,
               regions.sampling_ratio > 0 ? regions.sampling_ratio : samples};
}

// `low` is negative for a sample more than a pixel outside the image.
INLINE Tap tap_of(Bin bin, int sample, int pixels) {
  const float coordinate = bin.start + (sample + 0.5f) * bin.size / bin.samples;
  if (!(coordinate >= -1.0f && coordinate <= pixels)) return (Tap){-1, -1, 0.0f};
  const float inside = coordinate < 0.0f ? 0.0f : coordinate;
  const int low = min((int)inside, pixels - 1);
  return low == pixels - 1 ? (Tap){low, low, 0.0f} : (Tap){low, low + 1, inside - low};
}

INLINE Floats pool_bin(Source x, Images images, Index batch, Bin rows, Bin columns, Piece at,
                       bool largest) {
  if (batch < 0 || batch >= images.images || rows.samples == 0 || columns.samples == 0) return 0.0f;
  Floats result = largest ? -INFINITY : 0.0f;
  bool outside = false;
  for (int i = 0; i < rows.samples; ++i) {
    const Tap row = tap_of(rows, i, images.height);
    outside |= row.low < 0;
    for (int j = 0; j < columns.samples && row.low >= 0; ++j) {
      const Tap column = tap_of(columns, j, images.width);
      outside |= column.low < 0;
      if (column.low < 0) continue;
      const Floats sample = bilinear(x, images, batch, row, column, at, largest);
      result = largest ? GREATER(result, sample) : result + sample;
    }
  }
  if (!largest) return result / (float)(rows.samples * columns.samples);
  return outside ? GREATER(result, (Floats)0.0f) : result;
}

KERNEL void roi_align(WALK, INPUT(x), INPUT(rois), INPUT(batch_indices), OUTPUT(y), Images images,
                      Regions regions) {
  FOR_EACH_PIECE(at) {
    const Pixel bin = output_pixel(at.index[ROW], images);
    const float4 box = load_real4(DATA(rois), 4L * bin.batch, regions.format, false);
    const int batch = load_int(DATA(batch_indices), bin.batch, S32, false);
    const Bin rows = bin_of(box.y, box.w, bin.y, images.output_height.value, regions);
    const Bin columns = bin_of(box.x, box.z, bin.x, images.output_width.value, regions);
    FOR_EACH_VECTOR(at) {
      const Floats pooled = pool_bin(DATA(x), images, batch, rows, columns, at, regions.largest);
      store_reals(pooled, DATA(y), AT(at, 0), images.to);
    }
  }
}
