// The kernels of bands.cl on a CPU. A work-item goes through its tile in the order of memory, and
// keeps what it knows of each channel in arrays.

#define BAND_VECTORS (WIDEST_BAND / LANES)

typedef union {
  Floats vector[BAND_VECTORS];
  float channel[WIDEST_BAND];
} OfChannels;

#define FOR_EACH_VECTOR_OF(tile, vector, count) \
  for (int vector = 0, count; (count = min(tile.channels - vector * LANES, LANES)) > 0; ++vector)

INLINE void scale_tile(const Scaling* scalings, Source x, Target y, Tile tile, Bands bands) {
  const int x_bytes = width_of(bands.x_format), y_bytes = width_of(bands.y_format);
  const int whole = tile.channels / LANES, rest = tile.channels % LANES;
  for (long position = 0; position < tile.positions; ++position) {
    long index = tile.start + position * bands.channels;
    for (int vector = 0; vector < whole; ++vector, index += LANES) {
      const Packed packed = load_whole(x + index * x_bytes, x_bytes);
      store_whole(scaled(packed, scalings[vector], bands), y + index * y_bytes, y_bytes);
    }
    if (rest == 0) continue;
    const Packed packed = load_packed(x, index, 1, rest, x_bytes);
    store_packed(scaled(packed, scalings[whole], bands), y, index, 1, rest, y_bytes);
  }
}

KERNEL void scale_channels(Bands bands, INPUT(x), OUTPUT(y), WEIGHTS, STATISTICS) {
  bands = as_built(bands);
  const Tile tile = tile_of(bands);
  Scaling scalings[BAND_VECTORS];
  FOR_EACH_VECTOR_OF(tile, vector, count) {
    const int channel = tile.first_channel + vector * LANES;
    scalings[vector] = scaling_of(load_reals(DATA(mean), channel, 1, count, mean_format),
                                  load_reals(DATA(variance), channel, 1, count, variance_format),
                                  LOAD_CHANNELS(gamma, bands.gamma_format, channel, count),
                                  LOAD_CHANNELS(beta, bands.beta_format, channel, count), bands);
  }
  scale_tile(scalings, DATA(x), DATA(y), tile, bands);
}

// The second reading of the rows finds them in the first cache.
INLINE Columns moments_of_rows(Source x, long index, int rows, int count, Bands bands) {
  Columns moments = {rows, (Floats)0.0f, (Floats)0.0f};
  for (long row = 0; row < rows; ++row) {
    moments.mean += load_reals(x, index + row * bands.channels, 1, count, bands.x_format);
  }
  moments.mean *= 1.0f / rows;
  for (long row = 0; row < rows; ++row) {
    const Floats reals = load_reals(x, index + row * bands.channels, 1, count, bands.x_format);
    moments.squares += (reals - moments.mean) * (reals - moments.mean);
  }
  return moments;
}

// Both arrays start as zeros.
INLINE void find_moments_of_channels(OfChannels* means, OfChannels* squares, Source x, Tile tile,
                                     Bands bands) {
  for (long position = 0; position < tile.positions; position += DEPTH) {
    const int rows = min(tile.positions - position, (long)DEPTH);
    FOR_EACH_VECTOR_OF(tile, vector, count) {
      const long index = tile.start + position * bands.channels + vector * LANES;
      const Columns known = {position, means->vector[vector], squares->vector[vector]};
      Columns more;
      if (rows == DEPTH && count == LANES) {
        more = moments_of_rows(x, index, DEPTH, LANES, bands);
      } else {
        more = moments_of_rows(x, index, rows, count, bands);
      }
      const Columns both = joined_Columns(known, more);
      means->vector[vector] = both.mean;
      squares->vector[vector] = both.squares;
    }
  }
}

INLINE Moments moments_of_group(const float* means, const float* squares, int channels, Tile tile) {
  Moments moments = {(float)channels * tile.positions, 0.0f, 0.0f};
  for (int i = 0; i < channels; ++i) moments.mean += means[i];
  moments.mean /= channels;
  for (int i = 0; i < channels; ++i) {
    const float apart = means[i] - moments.mean;
    moments.squares += squares[i] + tile.positions * apart * apart;
  }
  return moments;
}

KERNEL void normalize_groups(MAILBOX, Bands bands, INPUT(x), OUTPUT(y), WEIGHTS) {
  bands = as_built(bands);
  const Tile tile = tile_of(bands);
  const int reach = bands.reach.value;
  // A channel's moments give way to its group's mean and variance.
  OfChannels means, spreads;
  FOR_EACH_VECTOR_OF(tile, vector, count) means.vector[vector] = spreads.vector[vector] = 0.0f;
  if (stage.posts) find_moments_of_channels(&means, &spreads, DATA(x), tile, bands);
  for (int first = 0, group = 0; first < tile.channels; first += reach, ++group) {
    const int channels = min(reach, tile.channels - first);
    Moments moments;
    if (stage.posts) {
      moments = moments_of_group(means.channel + first, spreads.channel + first, channels, tile);
      if (!stage.collects) post_moments(moments, group, bands, THE_MAILBOX);
    } else {
      moments = collect_moments(group, 0, 1, tile, bands, THE_MAILBOX);
    }
    for (int channel = first; channel < first + channels; ++channel) {
      means.channel[channel] = moments.mean;
      spreads.channel[channel] = moments.squares / moments.count;
    }
  }
  if (!stage.collects) return;

  Scaling scalings[BAND_VECTORS];
  FOR_EACH_VECTOR_OF(tile, vector, count) {
    const int channel = tile.first_channel + vector * LANES;
    scalings[vector] = scaling_of(means.vector[vector], spreads.vector[vector],
                                  LOAD_CHANNELS(gamma, bands.gamma_format, channel, count),
                                  LOAD_CHANNELS(beta, bands.beta_format, channel, count), bands);
  }
  scale_tile(scalings, DATA(x), DATA(y), tile, bands);
}
