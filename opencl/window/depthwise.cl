// Depthwise convolution, with any window and multiplier.

#include "window/filters.cl"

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

// A work-item takes one pixel.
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
