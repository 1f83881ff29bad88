// The kernels of bands.cl on a GPU. A work-item keeps to one vector of channels, and takes every
// `rows`th position in batches of DEPTH. Its last batch stays in registers, and most tiles have
// one.

// One work-item's part of a tile.
typedef struct {
  int row;
  int channel;  // in the band
  int count;    // of its lanes; 0 without work
  Index end;    // of its positions
} Column;

INLINE Column column_of(Tile tile, Bands bands) {
  Column column;
  column.row = get_local_id(0);
  column.channel = take_digit(&column.row, bands.vectors) * LANES;
  column.count = column.row < bands.rows ? clamp(tile.channels - column.channel, 0, LANES) : 0;
  column.end = column.count > 0 ? tile.positions : 0;
  return column;
}

// Runs the statement after it for the positions of the batch that starts at `first`.
#define FOR_BATCH(i, first) \
  UNROLL for (int i = 0; i < DEPTH; ++i) if ((first) + i * bands.rows < column.end)

INLINE bool moves_whole_vectors(Source first, Column column, Bands bands, int bytes) {
  return column.count == LANES && bands.channels % LANES == 0 && moves_whole(first, bytes);
}

// Positions past the end give zeros.
INLINE void load_batch(Packed* batch, Source x, Index first, Column column, Tile tile,
                       Bands bands) {
  const int bytes = width_of(bands.x_format);
  const Source from = x + (long)(tile.start + first * bands.channels + column.channel) * bytes;
  const Index step = (Index)bands.rows * bands.channels;
  UNROLL for (int i = 0; i < DEPTH; ++i) batch[i] = 0;
  if (moves_whole_vectors(from, column, bands, bytes)) {
    FOR_BATCH(i, first) batch[i] = load_whole(from + (long)(i * step) * bytes, bytes);
  } else {
    FOR_BATCH(i, first) batch[i] = load_packed(from, i * step, 1, column.count, bytes);
  }
}

INLINE void store_batch(const Packed* batch, Scaling scaling, Target y, Index first, Column column,
                        Tile tile, Bands bands) {
  const int bytes = width_of(bands.y_format);
  const Target to = y + (long)(tile.start + first * bands.channels + column.channel) * bytes;
  const Index step = (Index)bands.rows * bands.channels;
  const bool are_whole = moves_whole_vectors(to, column, bands, bytes);
  FOR_BATCH(i, first) {
    const Packed packed = scaled(batch[i], scaling, bands);
    if (are_whole) {
      store_whole(packed, to + (long)(i * step) * bytes, bytes);
    } else {
      store_packed(packed, to, i * step, 1, column.count, bytes);
    }
  }
}

// A tile is one batch.
KERNEL void scale_channels(Bands bands, INPUT(x), OUTPUT(y), WEIGHTS, STATISTICS) {
  bands = as_built(bands);
  const Tile tile = tile_of(bands);
  const Column column = column_of(tile, bands);
  if (column.count == 0) return;
  const int channel = tile.first_channel + column.channel;
  Packed batch[DEPTH];
  load_batch(batch, DATA(x), column.row, column, tile, bands);
  const Packed gamma = LOAD_CHANNELS(gamma, bands.gamma_format, channel, column.count);
  const Packed beta = LOAD_CHANNELS(beta, bands.beta_format, channel, column.count);
  const Packed mean = LOAD_CHANNELS(mean, mean_format, channel, column.count);
  const Packed variance = LOAD_CHANNELS(variance, variance_format, channel, column.count);
  const Scaling scaling =
      scaling_of(decode(mean, mean_format), decode(variance, variance_format), gamma, beta, bands);
  store_batch(batch, scaling, DATA(y), column.row, column, tile, bands);
}

INLINE Columns moments_of_batch(const Packed* batch, Index first, Column column, Bands bands) {
  Columns moments = {0.0f, (Floats)0.0f, (Floats)0.0f};
  FOR_BATCH(i, first) {
    moments.count += 1.0f;
    moments.mean += decode(batch[i], bands.x_format);
  }
  moments.mean *= 1.0f / moments.count;
  FOR_BATCH(i, first) {
    const Floats deviations = decode(batch[i], bands.x_format) - moments.mean;
    moments.squares += deviations * deviations;
  }
  return moments;
}

// Of `count` values in all. Every work-item of the group must call this.
INLINE Moments over_team(Moments own, float count, Share team, local float* scratch) {
  const float mean = merge_members(own.mean * own.count, SUM, team, scratch) / count;
  const float apart = own.mean - mean;
  const float squares = merge_members(own.squares + own.count * apart * apart, SUM, team, scratch);
  const Moments all = {count, mean, squares};
  return all;
}

// A team of work-items finds the moments of each group, from those of its columns.
KERNEL void normalize_groups(MAILBOX, Bands bands, INPUT(x), OUTPUT(y), WEIGHTS) {
  local Floats means[GROUP], squares[GROUP];
  local float counts[GROUP], scratch[GROUP];
  local float2 statistics[GROUP];
  bands = as_built(bands);
  const Tile tile = tile_of(bands);
  const Column column = column_of(tile, bands);
  const int item = get_local_id(0);
  const int channel = tile.first_channel + column.channel;
  const Packed gamma = LOAD_CHANNELS(gamma, bands.gamma_format, channel, column.count);
  const Packed beta = LOAD_CHANNELS(beta, bands.beta_format, channel, column.count);

  Packed batch[DEPTH];
  Columns columns = {0.0f, (Floats)0.0f, (Floats)0.0f};
  const Index batch_length = DEPTH * bands.rows;
  Index first = column.row;
  while (!stage.posts && first + batch_length < column.end) first += batch_length;
  for (; first < column.end; first += batch_length) {
    load_batch(batch, DATA(x), first, column, tile, bands);
    columns = joined_Columns(columns, moments_of_batch(batch, first, column, bands));
  }
  means[item] = columns.mean;
  squares[item] = columns.squares;
  if (column.channel == 0) counts[column.row] = columns.count;
  barrier(CLK_LOCAL_MEM_FENCE);

  const int group = item & (bands.groups - 1);
  const int group_bits = 31 - clz(bands.groups);
  const Share team = {
      .team = GROUP >> group_bits, .member = item >> group_bits, .spacing = bands.groups};
  const int reach = bands.reach.value;
  const int own_channels = clamp(tile.channels - group * reach, 0, reach);
  const int rows = min((Index)bands.rows, tile.positions);
  Moments moments = {0.0f, 0.0f, 0.0f};
  for (int entry = team.member; entry < rows * reach; entry += team.team) {
    int row = entry;
    const int within = take_digit(&row, bands.reach);
    if (within >= own_channels) continue;
    const int place = row * (int)bands.vectors.value * LANES + group * reach + within;
    const Moments more = {counts[row], ((local float*)means)[place],
                          ((local float*)squares)[place]};
    moments = joined_Moments(moments, more);
  }
  moments = over_team(moments, (float)own_channels * tile.positions, team, scratch);
  const bool leads = team.member == 0 && own_channels > 0;
  if (pieces_of(bands) > 1) {
    if (stage.posts && leads) post_moments(moments, group, bands, THE_MAILBOX);
    if (!stage.collects) return;
    const int first_piece = own_channels > 0 ? team.member : pieces_of(bands);
    moments = collect_moments(group, first_piece, team.team, tile, bands, THE_MAILBOX);
    moments = over_team(moments, (float)bands.width * bands.positions, team, scratch);
  }
  if (leads) statistics[group] = (float2)(moments.mean, moments.squares / moments.count);
  barrier(CLK_LOCAL_MEM_FENCE);

  // Idle work-items stay too: after a barrier in a branch, PoCL sends all the way that the first
  // goes.
  Lanes mean, variance;
  FOR_LANES(lane) {
    const int in_band = column.count > 0 ? column.channel + min(lane, column.count - 1) : 0;
    const float2 of_group = statistics[quotient(in_band, bands.reach)];
    mean.real[lane] = of_group.x;
    variance.real[lane] = of_group.y;
  }
  const Scaling scaling = scaling_of(mean.floats, variance.floats, gamma, beta, bands);
  // Backwards, as the latest batches are the likeliest to be in a cache.
  for (first -= batch_length; first >= 0; first -= batch_length) {
    store_batch(batch, scaling, DATA(y), first, column, tile, bands);
    if (first >= batch_length)
      load_batch(batch, DATA(x), first - batch_length, column, tile, bands);
  }
}
