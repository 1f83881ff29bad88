// Depthwise convolution and pooling on a CPU. A work-item takes a span of a row of outputs, and has
// several vectors of sums in flight: those of neighbouring pixels where their windows lie within
// the image's width, and those of one pixel's channels at the edges.
//
// SINGLES says that every tensor is f32. Without it a pixel has at least a vector of channels.

#define LANES 16
#include "layer/finish.cl"
#include "window/window.cl"

#define AT_ONCE 4
#define FOR_GROUP(i) _Pragma("unroll") for (int i = 0; i < AT_ONCE; ++i)

enum { WEIGHTED, MAXIMUM, MEAN };

// See spans.cpp.
typedef struct {
  Divisor channel_parts, row_parts, out_height;
  int channels, pixels;
  int inner_begin, inner_end;
} Spans;

typedef struct {
  Source x, w, bias;
  global const float* multipliers;
  Target y;
  Format x_format, w_format, y_format;
  Finish finish;
  int mode;
  int count_padding;
} Layer;

// AT_ONCE vectors of outputs that have the same taps.
typedef struct {
  Output first;
  int pixel_step;  // 1 or 0
  int channels[AT_ONCE];
  int lanes;
} Group;

// 8-bit values less their zero point, and products of two, are exact as floats. For both types of
// byte `storage` is U8.
INLINE Floats load_centred(Source from, long index, int lanes, int storage, Format format) {
  if (storage != U8) return load_floats(from, index, lanes, storage, false);
  const int sign_bit = -lowest_of(format.storage);
  const uint16 bytes = convert_uint16(READ(uchar, 16, from, index, false));
  return as_float16(bytes ^ (as_uint(0x1p23f) | sign_bit)) -
         (0x1p23f + (float)(sign_bit + format.zero_point));
}

// A NaN sets every bit, and then stays because no comparison with it holds.
INLINE Floats larger(Floats most, Floats value) {
  return as_float16(as_int16(value > most ? value : most) | (value != value));
}

INLINE void gather_taps(Layer layer, Window window, Group group, Taps down, Taps across,
                        int storage, Floats* sums) {
  const long pixel_apart = (long)group.pixel_step * window.stride_x * window.channels;
  const long tap_apart = (long)window.dilation_x * window.channels;
  const long line_apart = (long)window.dilation_y * window.width * window.channels;
  long line = input_pixel(window, group.first, input_y(window, group.first, down.begin),
                          input_x(window, group.first, across.begin));
  long weight_line = ((long)down.begin * window.taps_x + across.begin) * window.channels;
  for (int tap_y = down.begin; tap_y < down.end; ++tap_y) {
    long pixel = line;
    long weight = weight_line;
#pragma unroll 1
    for (int tap_x = across.begin; tap_x < across.end; ++tap_x) {
      FOR_GROUP(i) {
        const Floats value = load_centred(layer.x, pixel + i * pixel_apart + group.channels[i],
                                          group.lanes, storage, layer.x_format);
        if (layer.mode == WEIGHTED) {
          sums[i] += value * load_centred(layer.w, weight + group.channels[i], group.lanes, storage,
                                          layer.w_format);
        } else {
          sums[i] = layer.mode == MAXIMUM ? larger(sums[i], value) : sums[i] + value;
        }
      }
      pixel += tap_apart;
      weight += window.channels;
    }
    line += line_apart;
    weight_line += (long)window.taps_x * window.channels;
  }
}

// Copies of the general case would take long to build.
#if SINGLES
#define ONCE_OR_INLINE INLINE
#else
#define ONCE_OR_INLINE static __attribute__((noinline))
#endif

ONCE_OR_INLINE void store_weighted(const Layer* layer, const Floats* sums, int channel, int lanes,
                                   long index) {
  const int storage = layer->x_format.storage;
  const Channels channels =
      load_channels(layer->finish, storage, layer->bias, layer->multipliers, channel, lanes);
  const Results results =
      is_float(storage) ? biased(*sums, channels) : rescaled(convert_int16(*sums), channels);
  store_clamped(results, channels, layer->finish, layer->y, index, lanes);
}

ONCE_OR_INLINE void store_pooled(const Layer* layer, const Floats* sums, float taps, int lanes,
                                 long index) {
  Floats reals = *sums;
  if (!is_float(layer->x_format.storage)) reals *= layer->x_format.scale;
  if (layer->mode == MEAN) reals /= taps;
  store_reals(reals, layer->y, index, lanes, layer->y_format, false);
}

// `taps` is what a mean is divided by.
INLINE void compute_group(Layer layer, Window window, Group group, Taps down, Taps across,
                          float taps) {
  Floats sums[AT_ONCE];
  FOR_GROUP(i) sums[i] = layer.mode == MAXIMUM ? -INFINITY : 0.0f;
  const int storage = layer.x_format.storage;
  if (storage == F32) {
    gather_taps(layer, window, group, down, across, F32, sums);
  } else if (storage == F16) {
    gather_taps(layer, window, group, down, across, F16, sums);
  } else if (storage == BF16) {
    gather_taps(layer, window, group, down, across, BF16, sums);
  } else {
    gather_taps(layer, window, group, down, across, U8, sums);
  }
  const long first = output_pixel(window, group.first);
  FOR_GROUP(i) {
    const long index = first + (long)i * group.pixel_step * window.channels + group.channels[i];
    const Floats sum = sums[i];
    if (layer.mode == WEIGHTED) {
      store_weighted(&layer, &sum, group.channels[i], group.lanes, index);
    } else {
      store_pooled(&layer, &sum, taps, group.lanes, index);
    }
  }
}

INLINE int size_of(Taps taps) { return taps.end - taps.begin; }

// A last vector of channels, and a last group of pixels, step back to fit.
INLINE void compute_span(Layer layer, Window window, Spans spans, int lanes) {
  int item = get_global_id(0);
  const int first_channel = take_digit(&item, spans.channel_parts) * spans.channels;
  const int end_channel = first_channel + min(spans.channels, window.channels - first_channel);
  const int last_channel = end_channel - lanes;
  const int begin = take_digit(&item, spans.row_parts) * spans.pixels;
  const int end = begin + min(spans.pixels, window.out_width - begin);
  const int inner_begin = max(begin, spans.inner_begin);
  int inner_end = min(end, spans.inner_end);
  if (inner_end - inner_begin < AT_ONCE) inner_end = 0;

  Group group = {.lanes = lanes};
  group.first.y = take_digit(&item, spans.out_height);
  group.first.image = item;
  const Taps down = taps_down(window, group.first, 0);
  const int counted_down = size_of(taps_down(window, group.first, layer.count_padding));
  for (int x = begin; x < end;) {
    if (inner_begin <= x && x < inner_end) {
      const Taps across = {0, window.taps_x};
      group.first.x = min(x, inner_end - AT_ONCE);
      group.pixel_step = 1;
      for (int channel = first_channel; channel < end_channel; channel += LANES) {
        FOR_GROUP(i) group.channels[i] = min(channel, last_channel);
        compute_group(layer, window, group, down, across, counted_down * window.taps_x);
      }
      x = group.first.x + AT_ONCE;
    } else {
      group.first.x = x++;
      group.pixel_step = 0;
      const Taps across = taps_across(window, group.first, 0);
      const int counted_across = size_of(taps_across(window, group.first, layer.count_padding));
      for (int channel = first_channel; channel < end_channel; channel += AT_ONCE * LANES) {
        FOR_GROUP(i) group.channels[i] = min(channel + i * LANES, last_channel);
        compute_group(layer, window, group, down, across, counted_down * counted_across);
      }
    }
  }
}

INLINE void compute(Layer layer, Window window, Spans spans) {
#if SINGLES
  layer.x_format.storage = layer.y_format.storage = layer.finish.storage = F32;
  layer.finish.bias_storage = layer.finish.bias_storage == NO_BIAS ? NO_BIAS : F32;
  layer.finish.aligned = false;
  if (window.channels < LANES) {
    compute_span(layer, window, spans, window.channels);
    return;
  }
#endif
  compute_span(layer, window, spans, LANES);
}

kernel void depthwise_spans(INPUT(x), Format x_format, OUTPUT(y), Window window, Spans spans,
                            INPUT(w), Format w_format, INPUT(bias), global const float* multipliers,
                            Finish finish) {
  const Layer layer = {.x = DATA(x),
                       .w = DATA(w),
                       .bias = DATA(bias),
                       .multipliers = multipliers,
                       .y = DATA(y),
                       .x_format = x_format,
                       .w_format = w_format,
                       .finish = finish,
                       .mode = WEIGHTED};
  compute(layer, window, spans);
}

#define DEFINE_POOLING(name, MODE)                                                   \
  kernel void name(INPUT(x), Format x_format, OUTPUT(y), Window window, Spans spans, \
                   Format y_format, int count_padding) {                             \
    const Layer layer = {.x = DATA(x),                                               \
                         .y = DATA(y),                                               \
                         .x_format = x_format,                                       \
                         .y_format = y_format,                                       \
                         .mode = MODE,                                               \
                         .count_padding = count_padding};                            \
    compute(layer, window, spans);                                                   \
  }

DEFINE_POOLING(max_pool_spans, MAXIMUM)
DEFINE_POOLING(avg_pool_spans, MEAN)
