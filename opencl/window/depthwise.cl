// Depthwise convolution.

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

// The sums of a vector of channels over some of the window's taps.
INLINE Floats convolve(Window window, Output output, Taps down, Taps across, Source x,
                       Format x_format, Source w, Format w_format) {
  Floats sums = 0.0f;
  for (int i = down.begin; i < down.end; ++i) {
    for (int j = across.begin; j < across.end; ++j) {
      const long pixel =
          input_pixel(window, output, input_y(window, output, i), input_x(window, output, j));
      sums += load_inputs(window, pixel, output.channel, x, x_format) *
              load_weights(window, i * window.taps_x + j, output.channel, w, w_format);
    }
  }
  return sums;
}

// Up to this many products of 8-bit values sum exactly as floats.
#define EXACT_TAPS 256

INLINE Results finished(Floats sums, Channels channels, Format x_format) {
  return is_float(x_format.storage) ? biased(sums, channels)
                                    : rescaled(LANED(convert_int)(sums), channels);
}

INLINE Longs convolve_long(Window window, Output output, Taps down, Taps across, Source x,
                           Format x_format, Source w, Format w_format) {
  Longs sums = 0;
  for (int i = down.begin; i < down.end; ++i) {
    for (int j = across.begin; j < across.end; j += EXACT_TAPS) {
      const Taps line = {i, i + 1};
      const Taps part = {j, min(j + EXACT_TAPS, across.end)};
      const Floats exact = convolve(window, output, line, part, x, x_format, w, w_format);
      sums += LANED(convert_long)(LANED(convert_int)(exact));
    }
  }
  return sums;
}

// Any window and multiplier. A work-item takes one pixel.
kernel void depthwise_direct(DEPTHWISE_PARAMETERS) {
  SPECIALIZE(x_format, w_format, finish);
  const Window window = specialized(geometry);
  Output output = output_of(window, get_global_id(0));
  if (output.image >= window.images) return;
  const Taps down = taps_down(window, output, 0);
  const Taps across = taps_across(window, output, 0);
  const bool long_sums = !is_float(x_format.storage) && window.taps_y * window.taps_x > EXACT_TAPS;

  for (const int end = end_channel(window, output); output.channel < end; output.channel += LANES) {
    const int count = window.out_channels - output.channel;
    const Channels channels =
        load_channels(finish, x_format.storage, DATA(bias), multipliers, output.channel, count);
    Results results;
    if (long_sums) {
      results = rescaled_long(
          convolve_long(window, output, down, across, DATA(x), x_format, DATA(w), w_format),
          channels);
    } else {
      results =
          finished(convolve(window, output, down, across, DATA(x), x_format, DATA(w), w_format),
                   channels, x_format);
    }
    store_clamped(results, channels, finish, DATA(y), output_pixel(window, output) + output.channel,
                  count);
  }
}

#ifdef STRIDE_Y
#define UNROLL_STRIP UNROLL
#else
#define UNROLL_STRIP
#endif
#define MAX_STRIP_TAPS 7

// A work-item takes STRIP_ROWS outputs, one below the other, and reads each input under them once.
// The window is small enough that quantized sums are exact as floats, and not dilated downwards.
kernel void depthwise_strips(DEPTHWISE_PARAMETERS) {
  SPECIALIZE(x_format, w_format, finish);
  const Window window = specialized(geometry);
  Output output = output_of(window, get_global_id(0));
  if (output.image >= window.images) return;

  Floats sums[STRIP_ROWS];
  UNROLL for (int row = 0; row < STRIP_ROWS; ++row) sums[row] = 0.0f;
  UNROLL_STRIP for (int j = 0; j < window.taps_x; ++j) {
    const int in_x = input_x(window, output, j);
    Floats weights[MAX_STRIP_TAPS];
    UNROLL_STRIP for (int i = 0; i < window.taps_y; ++i) {
      weights[i] = load_weights(window, i * window.taps_x + j, output.channel, DATA(w), w_format);
    }
    UNROLL_STRIP for (int line = 0; line < (STRIP_ROWS - 1) * window.stride_y + window.taps_y;
                      ++line) {
      const int in_y = input_y(window, output, 0) + line;
      const long pixel = nearest_pixel(window, output, in_y, in_x);
      const Floats loaded = load_inputs(window, pixel, output.channel, DATA(x), x_format);
      const Floats inputs = in_image(window, in_y, in_x) ? loaded : (Floats)0.0f;
      UNROLL for (int row = 0; row < STRIP_ROWS; ++row) {
        const int i = line - row * window.stride_y;
        if (0 <= i && i < window.taps_y) sums[row] += inputs * weights[i];
      }
    }
  }

  const int count = window.out_channels - output.channel;
  const Channels channels =
      load_channels(finish, x_format.storage, DATA(bias), multipliers, output.channel, count);
  UNROLL for (int row = 0; row < STRIP_ROWS; ++row, ++output.y) {
    if (output.y >= window.out_height) continue;
    store_clamped(finished(sums[row], channels, x_format), channels, finish, DATA(y),
                  output_pixel(window, output) + output.channel, count);
  }
}
