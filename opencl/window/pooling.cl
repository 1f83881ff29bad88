// Max and average pooling.

#include "window/window.cl"

#define MAXIMUM 0
#define MEAN 1
#define LONG_MEAN 2  // of more quantized values than sum exactly as floats

#ifdef STORAGE
#define SPECIALIZE(mode, from, to) mode = MODE, from.storage = STORAGE, to.storage = Y_STORAGE
#else
#define SPECIALIZE(mode, from, to)
#endif

// Stored values less the zero point.
typedef struct {
  Floats floats;
  Longs integers;
} Pooled;

INLINE Pooled nothing(int mode) {
  const Pooled pooled = {mode == MAXIMUM ? -INFINITY : 0.0f, 0};
  return pooled;
}

INLINE Pooled combine(Pooled a, Pooled b, int mode) {
  // A NaN in `a` stays, because no comparison with it holds.
  const Floats larger = ((b.floats > a.floats) | (b.floats != b.floats)) ? b.floats : a.floats;
  a.floats = mode == MAXIMUM ? larger : a.floats + b.floats;
  if (mode == LONG_MEAN) a.integers += b.integers;
  return a;
}

INLINE Pooled load_pixel(Window window, long pixel, int channel, Source x, Format format,
                         int mode) {
  Pooled tap = nothing(mode);
  tap.floats =
      load_floats(x, pixel + channel, window.channels - channel, format.storage, window.aligned);
  if (!is_float(format.storage)) tap.floats -= (float)format.zero_point;
  if (mode == LONG_MEAN) tap.integers = LANED(convert_long)(LANED(convert_int)(tap.floats));
  return tap;
}

// A tap that may lie in the padding.
INLINE Pooled load_tap(Window window, Output output, int tap_y, int tap_x, Source data,
                       Format format, int mode) {
  const int y = input_y(window, output, tap_y);
  const int x = input_x(window, output, tap_x);
  Pooled tap =
      load_pixel(window, nearest_pixel(window, output, y, x), output.channel, data, format, mode);
  if (!in_image(window, y, x)) tap = nothing(mode);
  return tap;
}

INLINE Pooled pool_window(Window window, Output output, Source x, Format format, int mode) {
  Pooled pooled = nothing(mode);
#ifdef TAPS_Y
  UNROLL for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
    pooled = combine(pooled, load_tap(window, output, tap / TAPS_X, tap % TAPS_X, x, format, mode),
                     mode);
  }
#else
  const Taps down = taps_down(window, output, 0);
  const Taps across = taps_across(window, output, 0);
  for (int i = down.begin; i < down.end; ++i) {
    for (int j = across.begin; j < across.end; ++j) {
      const long pixel =
          input_pixel(window, output, input_y(window, output, i), input_x(window, output, j));
      pooled = combine(pooled, load_pixel(window, pixel, output.channel, x, format, mode), mode);
    }
  }
#endif
  return pooled;
}

INLINE void store_pooled(Pooled pooled, Window window, Output output, Format from, Target y,
                         Format to, int mode, int count_padding) {
  Floats reals = mode == LONG_MEAN ? LANED(convert_float)(pooled.integers) : pooled.floats;
  if (!is_float(from.storage)) reals *= from.scale;
  if (mode != MAXIMUM) {
    const Taps down = taps_down(window, output, count_padding);
    const Taps across = taps_across(window, output, count_padding);
    reals /= (float)((down.end - down.begin) * (across.end - across.begin));
  }
  store_reals(reals, y, output_pixel(window, output) + output.channel,
              window.channels - output.channel, to, window.aligned);
}

#define POOLING_PARAMETERS \
  INPUT(x), Format from, OUTPUT(y), Format to, Window geometry, int mode, int count_padding

// A work-item goes over whole windows.
kernel void pool_by_item(POOLING_PARAMETERS) {
  SPECIALIZE(mode, from, to);
  const Window window = specialized(geometry);
  Output output = output_of(window, get_global_id(0));
  if (output.image >= window.images) return;
  for (const int end = end_channel(window, output); output.channel < end; output.channel += LANES) {
    const Pooled pooled = pool_window(window, output, DATA(x), from, mode);
    store_pooled(pooled, window, output, from, DATA(y), to, mode, count_padding);
  }
}

// SHARERS work-items divide a window's taps between them, for each of NEIGHBOURS outputs.
#define NEIGHBOURS 4

#if SHARERS > 1
kernel __attribute__((reqd_work_group_size(NEIGHBOURS * SHARERS, 1, 1))) void pool_by_group(
    POOLING_PARAMETERS, Divisor taps_x) {
  local Floats floats[SHARERS * NEIGHBOURS];
  local Longs integers[SHARERS * NEIGHBOURS];
  SPECIALIZE(mode, from, to);
  const Window window = specialized(geometry);
  const int item = get_local_id(0);
  const Output output = output_of(window, get_group_id(0) * NEIGHBOURS + item % NEIGHBOURS);
  const int taps = output.image < window.images ? window.taps_y * window.taps_x : 0;

  Pooled pooled = nothing(mode);
  for (int tap = item / NEIGHBOURS; tap < taps; tap += SHARERS) {
    int i = tap;
    const int j = take_digit(&i, taps_x);
    pooled = combine(pooled, load_tap(window, output, i, j, DATA(x), from, mode), mode);
  }
  floats[item] = pooled.floats;
  integers[item] = pooled.integers;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= NEIGHBOURS || taps == 0) return;
  for (int other = item + NEIGHBOURS; other < SHARERS * NEIGHBOURS; other += NEIGHBOURS) {
    const Pooled part = {floats[other], integers[other]};
    pooled = combine(pooled, part, mode);
  }
  store_pooled(pooled, window, output, from, DATA(y), to, mode, count_padding);
}
#endif
