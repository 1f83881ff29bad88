// group_norm, instance_norm and batch_norm, on x[images, positions, channels]. See bands.cpp.
//
// A work-group takes a tile: a band of channels, over a part of one image's positions.
#include "common/divisor.cl"
#include "common/mailbox.cl"
#include "normalization/totals.cl"

typedef struct {
  Divisor parts, spans, sheaves;  // the digits of a tile's number, before the image
  Divisor vectors;                // across a band
  Divisor reach;                  // the channels that one group has in a band
  long positions, part_length;
  int channels, width, sheaf, band;
  int rows;    // the positions that a GPU's work-items take side by side
  int groups;  // that a band has room for: on a GPU, a power of two
  float epsilon;
  Format x_format, y_format, gamma_format, beta_format;
} Bands;

// A large tensor gets a program for its own dtypes.
INLINE Bands as_built(Bands bands) {
#ifdef X_STORAGE
  bands.x_format.storage = X_STORAGE;
  bands.y_format.storage = Y_STORAGE;
#endif
  return bands;
}

typedef struct {
  int piece;  // its number among the tiles that share its groups
  int first_channel, channels;
  Index start;  // the index of its first element
  Index positions;
} Tile;

INLINE Index positions_of_part(Bands bands, int part) {
  return min((Index)bands.part_length, (Index)bands.positions - part * (Index)bands.part_length);
}

INLINE Tile tile_of(Bands bands) {
  int number = get_group_id(0);
  const int part = take_digit(&number, bands.parts);
  const int span = take_digit(&number, bands.spans);
  const int before_sheaf = take_digit(&number, bands.sheaves) * bands.sheaf;
  const Index first_position = number * (Index)bands.positions + part * (Index)bands.part_length;
  Tile tile;
  tile.piece = span * (int)bands.parts.value + part;
  tile.first_channel = before_sheaf + span * bands.band;
  tile.channels =
      min(min(bands.sheaf, bands.channels - before_sheaf) - span * bands.band, bands.band);
  tile.start = first_position * bands.channels + tile.first_channel;
  tile.positions = positions_of_part(bands, part);
  return tile;
}

INLINE int pieces_of(Bands bands) { return (int)bands.parts.value * (int)bands.spans.value; }

// Of `count` values: their mean, and the sum of their squared deviations from it.
#define DEFINE_MOMENTS(Name, Values)                                               \
  typedef struct {                                                                 \
    float count;                                                                   \
    Values mean, squares;                                                          \
  } Name;                                                                          \
  /* Chan's update, for a `more` that is not empty. */                             \
  INLINE Name joined_##Name(Name known, Name more) {                               \
    const float count = known.count + more.count;                                  \
    const Values apart = more.mean - known.mean;                                   \
    const Values step = apart * (known.count == 0.0f ? 1.0f : more.count / count); \
    const Name both = {count, known.mean + step,                                   \
                       known.squares + more.squares + step * known.count * apart}; \
    return both;                                                                   \
  }
DEFINE_MOMENTS(Moments, float)
DEFINE_MOMENTS(Columns, Floats)

INLINE void post_moments(Moments moments, int group, Bands bands, Mailbox mailbox) {
  const long slot = (long)get_group_id(0) * bands.groups + group;
  post(mailbox, slot, as_uint2((float2)(moments.mean, moments.squares)));
}

// Joins what every `step`th piece has posted of one of the tile's groups.
INLINE Moments collect_moments(int group, int first_piece, int step, Tile tile, Bands bands,
                               Mailbox mailbox) {
  Moments moments = {0.0f, 0.0f, 0.0f};
  for (int piece = first_piece; piece < pieces_of(bands); piece += step) {
    const long slot = ((long)get_group_id(0) - tile.piece + piece) * bands.groups + group;
    const float2 posted = as_float2(collect(mailbox, slot));
    int span = piece;
    const int part = take_digit(&span, bands.parts);
    const int channels = min(bands.width - span * bands.band, (int)bands.reach.value);
    const Moments more = {(float)channels * positions_of_part(bands, part), posted.x, posted.y};
    moments = joined_Moments(moments, more);
  }
  return moments;
}

// y = (x - mean) * scale + shift
typedef struct {
  Floats mean, scale, shift;
} Scaling;

#define WEIGHTS INPUT(gamma), INPUT(beta)
// batch_norm's.
#define STATISTICS INPUT(mean), INPUT(variance), Format mean_format, Format variance_format

// The loads of one vector of channels, apart from their use so that they are in flight together.
#define LOAD_CHANNELS(tensor, format, channel, count) \
  load_packed(DATA(tensor), channel, 1, count, width_of(format))

INLINE Scaling scaling_of(Floats mean, Floats variance, Packed gamma, Packed beta, Bands bands) {
  const Floats scale = decode(gamma, bands.gamma_format) / sqrt(variance + bands.epsilon);
  const Scaling scaling = {mean, scale, decode(beta, bands.beta_format)};
  return scaling;
}

INLINE Packed scaled(Packed packed, Scaling scaling, Bands bands) {
  const Floats centred = decode(packed, bands.x_format) - scaling.mean;
  return encode(centred * scaling.scale + scaling.shift, bands.y_format);
}

#if GPU
#include "normalization/bands_gpu.cl"
#else
#include "normalization/bands_cpu.cl"
#endif
