// Max and average pooling.

#include "common/mailbox.cl"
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
  a.floats = mode == MAXIMUM ? larger_of(a.floats, b.floats) : a.floats + b.floats;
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

#if ITEMS > 1

// A group takes `neighbours` outputs, and its work-items divide the taps of each between them.
// Where that leaves too few groups, each takes one of `parts` of the taps.
typedef struct {
  Divisor taps_x;
  Divisor parts;
  int neighbours;  // a power of two
  int is_global;   // the window is the image
} Sharing;

// Only the first work-item of each output gets its result.
INLINE Pooled combine_in_group(Pooled pooled, int neighbours, local Floats* floats,
                               local Longs* integers, int mode) {
  const int item = get_local_id(0);
  for (int distance = ITEMS / 2; distance >= neighbours; distance /= 2) {
    if (distance <= item && item < 2 * distance) {
      floats[item] = pooled.floats;
      if (mode == LONG_MEAN) integers[item] = pooled.integers;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= distance) continue;
    Pooled other = {floats[item + distance], 0};
    if (mode == LONG_MEAN) other.integers = integers[item + distance];
    pooled = combine(pooled, other, mode);
  }
  return pooled;
}

#define TAPS_AT_ONCE 8

INLINE Pooled pool_taps(Window window, Output output, Sharing sharing, int first, int step,
                        Source x, Format format, int mode, bool is_global) {
  const uint taps = window.taps_y * window.taps_x;
  const long image = input_pixel(window, output, 0, 0);
  Pooled pooled = nothing(mode);
  for (uint tap = first; tap < taps; tap += TAPS_AT_ONCE * step) {
    UNROLL for (int k = 0; k < TAPS_AT_ONCE; ++k) {
      int i = min(tap + k * step, taps - 1);
      Pooled loaded;
      if (is_global) {
        const long pixel = image + (long)i * window.channels;
        loaded = load_pixel(window, pixel, output.channel, x, format, mode);
      } else {
        const int j = take_digit(&i, sharing.taps_x);
        loaded = load_tap(window, output, i, j, x, format, mode);
      }
      if (tap + k * step >= taps) loaded = nothing(mode);
      pooled = combine(pooled, loaded, mode);
    }
  }
  return pooled;
}

// A letter carries two of a part's lanes.
#define LETTERS (LANES / 2)

INLINE long slot_of(Sharing sharing, int item, int part) {
  return LETTERS * (item * sharing.parts.value + part);
}

INLINE void post_part(Mailbox mailbox, long slot, Pooled pooled) {
  float lanes[LANES];
  LANED(vstore)(pooled.floats, 0, lanes);
  UNROLL for (int i = 0; i < LETTERS; ++i) {
    post(mailbox, slot + i, (uint2)(as_uint(lanes[2 * i]), as_uint(lanes[2 * i + 1])));
  }
}

INLINE Pooled collect_part(Mailbox mailbox, long slot) {
  uint4 letters[LETTERS];
  UNROLL for (int i = 0; i < LETTERS; ++i) letters[i] = peek(mailbox, slot + i);
  float lanes[LANES];
  UNROLL for (int i = 0; i < LETTERS; ++i) {
    const uint2 words = await(mailbox, slot + i, letters[i]);
    lanes[2 * i] = as_float(words.x);
    lanes[2 * i + 1] = as_float(words.y);
  }
  const Pooled pooled = {LANED(vload)(0, lanes), 0};
  return pooled;
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void pool_by_group(MAILBOX,
                                                                             POOLING_PARAMETERS,
                                                                             Sharing sharing) {
  local Floats floats[ITEMS];
  local Longs integers[ITEMS];
  SPECIALIZE(mode, from, to);
  const Window window = specialized(geometry);
  const int parts = sharing.parts.value;
  const int sharers = ITEMS / sharing.neighbours;
  const int sharer = (uint)get_local_id(0) / sharing.neighbours;
  int block = get_group_id(0);
  const int part = take_digit(&block, sharing.parts);
  const int item = block * sharing.neighbours + (get_local_id(0) & (sharing.neighbours - 1));
  const Output output = output_of(window, item);
  const bool exists = output.image < window.images;

  Pooled pooled = nothing(mode);
  if (stage.posts) {
#define POOL_TAPS(is_global)                                                                       \
  pool_taps(window, output, sharing, part* sharers + sharer, parts * sharers, DATA(x), from, mode, \
            is_global)
    if (exists) pooled = sharing.is_global ? POOL_TAPS(true) : POOL_TAPS(false);
    pooled = combine_in_group(pooled, sharing.neighbours, floats, integers, mode);
    if (parts > 1 && exists && sharer == 0)
      post_part(THE_MAILBOX, slot_of(sharing, item, part), pooled);
  }
  if (!stage.collects || part < parts - 1) return;
  if (parts > 1) {
    pooled = nothing(mode);
    for (int other = sharer; exists && other < parts; other += sharers) {
      pooled = combine(pooled, collect_part(THE_MAILBOX, slot_of(sharing, item, other)), mode);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    pooled = combine_in_group(pooled, sharing.neighbours, floats, integers, mode);
  }
  if (exists && sharer == 0) {
    store_pooled(pooled, window, output, from, DATA(y), to, mode, count_padding);
  }
}

#endif
