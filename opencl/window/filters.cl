// What the depthwise kernels share: their parameters, and how they read inputs and weights.

#include "layer/finish.cl"
#include "window/window.cl"

#define DEPTHWISE_PARAMETERS                                                    \
  INPUT(x), Format x_format, INPUT(w), Format w_format, INPUT(bias), OUTPUT(y), \
      global const float *multipliers, Window geometry, Finish finish

#ifdef STORAGE
#define SPECIALIZE(x, w, finish)                                          \
  x.storage = STORAGE, w.storage = W_STORAGE, finish.storage = Y_STORAGE, \
  finish.bias_storage = BIAS_STORAGE, finish.aligned = ALIGNED
#else
#define SPECIALIZE(x, w, finish)
#endif

// 8-bit values less their zero point, and products of two, are exact as floats.
INLINE Floats centred(Floats stored, Format format) {
  return is_float(format.storage) ? stored : stored - (float)format.zero_point;
}

INLINE Floats load_weights(Window window, int tap, int channel, Source w, Format format) {
  const long index = (long)tap * window.out_channels + channel;
  return centred(
      load_floats(w, index, window.out_channels - channel, format.storage, window.aligned), format);
}

// The input under each of a vector of output channels.
INLINE Floats load_inputs(Window window, long pixel, int channel, Source x, Format format) {
  const int count = window.out_channels - channel;
  if (window.aligned || window.out_channels == window.channels) {
    return centred(load_floats(x, pixel + channel, count, format.storage, window.aligned), format);
  }
  const int multiplier = window.out_channels / window.channels;
  float lanes[LANES];
  UNROLL for (int i = 0; i < LANES; ++i) {
    lanes[i] =
        load_float(x, pixel + (channel + min(i, count - 1)) / multiplier, format.storage, false);
  }
  return centred(LANED(vload)(0, lanes), format);
}

INLINE Results finished(Floats sums, Channels channels, Format x_format) {
  return is_float(x_format.storage) ? biased(sums, channels)
                                    : rescaled(LANED(convert_int)(sums), channels);
}

// The first output of a work-item's strip.
// A pixel's channels are cut into bands, so that a group has strips that overlap, and few weights.
INLINE Output strip_of(Window window, Divisor bands, int columns) {
  int item = get_global_id(0);
  Output output;
  const int vector = take_digit(&item, window.items_per_pixel);
  output.x = take_digit(&item, window.items_across) * columns;
  output.channel = (take_digit(&item, bands) * (int)window.items_per_pixel.value + vector) * LANES;
  output.y = take_digit(&item, window.items_down) * window.item_rows;
  output.image = item;
  return output;
}
