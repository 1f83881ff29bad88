// Depthwise convolution on a GPU. A work-item takes a strip of STRIP_ROWS by STRIP_COLUMNS outputs,
// and reads each input under them once. The window is small enough that quantized sums are exact
// as floats. It is not dilated downwards, nor across if the strip has several columns.

#include "window/filters.cl"

#ifdef STRIDE_Y
#define UNROLL_STRIP UNROLL
#else
#define UNROLL_STRIP
#endif
#define MAX_STRIP_TAPS 7

// Adds an input to the sums of all the outputs whose windows it is in.
INLINE void spread(Window window, Floats input, int line, int place,
                   Floats weights[MAX_STRIP_TAPS][MAX_STRIP_TAPS],
                   Floats sums[STRIP_ROWS][STRIP_COLUMNS]) {
  UNROLL for (int row = 0; row < STRIP_ROWS; ++row) {
    UNROLL for (int column = 0; column < STRIP_COLUMNS; ++column) {
      const int i = line - row * window.stride_y;
      const int j = place - column * window.stride_x;
      if (0 <= i && i < window.taps_y && 0 <= j && j < window.taps_x) {
        sums[row][column] += input * weights[i][j];
      }
    }
  }
}

INLINE void store_strip(Window window, Output first, Floats sums[STRIP_ROWS][STRIP_COLUMNS],
                        Channels channels, Format x_format, Finish finish, Target y) {
  const long corner = output_pixel(window, first) + first.channel;
  UNROLL for (int row = 0; row < STRIP_ROWS; ++row) {
    UNROLL for (int column = 0; column < STRIP_COLUMNS; ++column) {
      if (first.y + row >= window.out_height || first.x + column >= window.out_width) continue;
      const int offset = (row * window.out_width + column) * window.out_channels;
      store_clamped(finished(sums[row][column], channels, x_format), channels, finish, y,
                    corner + offset, window.out_channels - first.channel);
    }
  }
}

kernel void depthwise_strips(DEPTHWISE_PARAMETERS, Divisor bands) {
  SPECIALIZE(x_format, w_format, finish);
  const Window window = specialized(geometry);
  const Output first = strip_of(window, bands, STRIP_COLUMNS);
  if (first.image >= window.images) return;
  const Channels channels = load_channels(finish, x_format.storage, DATA(bias), multipliers,
                                          first.channel, window.out_channels - first.channel);

  Floats weights[MAX_STRIP_TAPS][MAX_STRIP_TAPS];
  Floats sums[STRIP_ROWS][STRIP_COLUMNS];
  UNROLL for (int i = 0; i < STRIP_ROWS * STRIP_COLUMNS; ++i) {
    sums[i / STRIP_COLUMNS][i % STRIP_COLUMNS] = 0.0f;
  }
  const int lines = (STRIP_ROWS - 1) * window.stride_y + window.taps_y;
  const int places = (STRIP_COLUMNS - 1) * window.stride_x + window.taps_x;
  UNROLL_STRIP for (int line = 0; line < lines; ++line) {
    UNROLL_STRIP for (int j = 0; j < window.taps_x; ++j) {
      if (line >= window.taps_y) continue;
      weights[line][j] =
          load_weights(window, line * window.taps_x + j, first.channel, DATA(w), w_format);
    }
    const int in_y = input_y(window, first, 0) + line;
    const Source row = DATA(x) + nearest_pixel(window, first, in_y, 0) * bytes_of(x_format.storage);
    UNROLL_STRIP for (int place = 0; place < places; ++place) {
      const int in_x = input_x(window, first, place);
      const int pixel = min(max(in_x, 0), window.width - 1) * window.channels;
      const Floats loaded = load_inputs(window, pixel, first.channel, row, x_format);
      const Floats input = in_image(window, in_y, in_x) ? loaded : (Floats)0.0f;
      spread(window, input, line, place, weights, sums);
    }
  }
  store_strip(window, first, sums, channels, x_format, finish, DATA(y));
}
