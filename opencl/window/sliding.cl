// Depthwise convolution of floats under a large window, where arithmetic limits a GPU. A work-item
// holds all the weights of its channels, and slides down COLUMNS columns of the output. Each line
// of the input adds to all the rows that are pending, and then the oldest is finished.

#include "window/filters.cl"

#define PENDING ((TAPS_Y + STRIDE_Y - 1) / STRIDE_Y)
#define PLACES ((COLUMNS - 1) * STRIDE_X + TAPS_X)

typedef Floats Lines[STRIDE_Y][PLACES];

// A step's lines. Padding reads the nearest pixel, which add_lines drops.
INLINE void load_lines(Window window, Output first, int top, Source x, Lines lines) {
  UNROLL for (int line = 0; line < STRIDE_Y; ++line) {
    const long start = nearest_pixel(window, first, top + line, 0) + first.channel;
    const Source row = x + start * bytes_of(STORAGE);
    UNROLL for (int place = 0; place < PLACES; ++place) {
      const int in_x = min(max(input_x(window, first, place), 0), window.width - 1);
      lines[line][place] = load_floats(row, in_x * window.channels, LANES, STORAGE, true);
    }
  }
}

// sums[age] is the row whose window began so many steps ago.
INLINE void add_lines(Window window, Output first, int top, Lines lines,
                      Floats weights[TAPS_Y][TAPS_X], Floats sums[PENDING][COLUMNS]) {
  UNROLL for (int line = 0; line < STRIDE_Y; ++line) {
    UNROLL for (int place = 0; place < PLACES; ++place) {
      if (!in_image(window, top + line, input_x(window, first, place))) lines[line][place] = 0.0f;
    }
  }
  UNROLL for (int age = PENDING - 1; age >= 0; --age) {
    UNROLL for (int column = 0; column < COLUMNS; ++column) {
      Floats sum = age > 0 ? sums[max(age - 1, 0)][column] : (Floats)0.0f;
      UNROLL for (int tap = 0; tap < STRIDE_Y * TAPS_X; ++tap) {
        const int line = tap / TAPS_X;
        const int i = age * STRIDE_Y + line;
        const int j = tap % TAPS_X;
        if (i < TAPS_Y) sum += lines[line][column * STRIDE_X + j] * weights[i][j];
      }
      sums[age][column] = sum;
    }
  }
}

kernel void depthwise_sliding(DEPTHWISE_PARAMETERS, Divisor bands) {
  SPECIALIZE(x_format, w_format, finish);
  const Window window = specialized(geometry);
  const Output first = strip_of(window, bands, COLUMNS);
  if (first.image >= window.images) return;
  const Channels channels =
      load_channels(finish, STORAGE, DATA(bias), multipliers, first.channel, LANES);
  Floats weights[TAPS_Y][TAPS_X];
  UNROLL for (int tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
    weights[tap / TAPS_X][tap % TAPS_X] =
        load_weights(window, tap, first.channel, DATA(w), w_format);
  }
  Floats sums[PENDING][COLUMNS];
  UNROLL for (int i = 0; i < PENDING * COLUMNS; ++i) sums[i / COLUMNS][i % COLUMNS] = 0.0f;

  // Steps that lie in the padding above, and finish no row, are left out.
  const int first_top = input_y(window, first, 0);
  const int skipped = min(max(-first_top, 0) / STRIDE_Y, PENDING - 1);
  const int rows = min(window.item_rows, window.out_height - first.y);
  const int pitch = window.out_width * window.out_channels;
  const long corner = output_pixel(window, first) + first.channel;
  Lines next;
  load_lines(window, first, first_top + skipped * STRIDE_Y, DATA(x), next);
#pragma unroll 1
  for (int step = skipped; step < rows + PENDING - 1; ++step) {
    const int top = first_top + step * STRIDE_Y;
    Lines lines;
    UNROLL for (int i = 0; i < STRIDE_Y * PLACES; ++i) {
      lines[i / PLACES][i % PLACES] = next[i / PLACES][i % PLACES];
    }
    load_lines(window, first, top + STRIDE_Y, DATA(x), next);
    add_lines(window, first, top, lines, weights, sums);
    const int row = step - (PENDING - 1);
    UNROLL for (int column = 0; column < COLUMNS; ++column) {
      if (row < 0 || first.x + column >= window.out_width) continue;
      store_clamped(biased(sums[PENDING - 1][column], channels), channels, finish, DATA(y),
                    corner + (long)row * pitch + column * window.out_channels, LANES);
    }
  }
}
