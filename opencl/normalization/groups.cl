// group_norm, on x[images, positions, channels]. Each statistic takes two launches: one sums parts
// of each channel, with vectors along the channels, and one averages those of a group.
#include "common/walk.cl"
#include "normalization/line.cl"

typedef struct {
  Divisor vectors, parts;  // the digits of a work-item's number, before the image
  long items;
  long positions, channels, part_length;
} Parts;

// Gives sums[images, channels, parts]: of x, or of its squared deviations from
// means[images, channels].
KERNEL void sum_parts(Parts parts, INPUT(x), Format format, INPUT(means), int of_squares,
                      OUTPUT(sums)) {
  const Index channels = parts.channels;
  FOR_EACH_ITEM(item, parts.items) {
    Index image = item;
    const Index channel = take_index(&image, parts.vectors) * LANES;
    const Index part = take_index(&image, parts.parts);
    const int count = min(channels - channel, (Index)LANES);
    const Index first = part * (Index)parts.part_length;
    const Index last = min(first + (Index)parts.part_length, (Index)parts.positions) - 1;
    const Index in_image = image * channels + channel;
    const Floats mean = of_squares ? load_singles(DATA(means), in_image, 1, count) : (Floats)0.0f;
    Floats totals = 0.0f;
    for (Index position = first; position <= last; ++position) {
      const Index index = (image * (Index)parts.positions + position) * channels + channel;
      const Floats deviation = load_reals(DATA(x), index, 1, count, format) - mean;
      totals += of_squares ? deviation * deviation : deviation;
    }
    const Index stride = parts.parts.value;
    store_packed(pack(AS(uint, totals), 4), DATA(sums), in_image * stride + part, stride, count, 4);
  }
}

// A line holds one group's sums. Each of its `width` channels gets their mean, or for squares
// the reciprocal of the deviation.
KERNEL void average_groups(Lines lines, local float* scratch, INPUT(sums), long width, float count,
                           int of_squares, float epsilon, OUTPUT(statistics)) {
  const Share share = share_of(lines, true);
  Floats totals = 0.0f;
  for (Index position = share.first; position < share.end; position += share.step) {
    const int lanes = count_at(share, position);
    const Floats terms = load_singles(DATA(sums), index_at(share, position), 1, lanes);
    totals += lane_numbers() < lanes ? terms : (Floats)0.0f;
  }
  const float mean = merge_team(totals, SUM, share, scratch).s0 / count;
  const float statistic = of_squares ? 1.0f / sqrt(mean + epsilon) : mean;
  if (share.width == 0) return;
  global float* of_group = (global float*)DATA(statistics) + share.result * (Index)width;
  for (Index channel = share.member; channel < (Index)width; channel += share.team) {
    of_group[channel] = statistic;
  }
}

// The operands of the walk are x, the statistics and the weights.
KERNEL void normalize_groups(WALK, INPUT(x), INPUT(means), INPUT(scales), INPUT(gamma), INPUT(beta),
                             OUTPUT(y), Format x_format, Format gamma_format, Format beta_format,
                             Format y_format) {
  FOR_EACH_PIECE(at) FOR_EACH_VECTOR(at) {
    const Floats centred =
        load_reals(DATA(x), AT(at, 0), x_format) - load_singles(DATA(means), AT(at, 1));
    const Floats scale =
        load_singles(DATA(scales), AT(at, 1)) * load_reals(DATA(gamma), AT(at, 2), gamma_format);
    const Floats shift = load_reals(DATA(beta), AT(at, 2), beta_format);
    store_reals(centred * scale + shift, DATA(y), AT(at, 0), y_format);
  }
}
