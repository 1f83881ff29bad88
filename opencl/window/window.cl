// A window that slides over NHWC images, and the outputs that a work-item takes. See window.h.

#include "common/divisor.cl"
#include "layer/vectors.cl"

typedef struct {
  int images;
  int height, width, channels;
  int out_height, out_width, out_channels;
  int taps_y, taps_x;
  int stride_y, stride_x;
  int dilation_y, dilation_x;
  int top, left, bottom, right;
  int aligned;
  int item_channels;  // a vector of them on a GPU, and all of them on a CPU
  int item_rows;
  Divisor items_per_pixel, items_across, items_down;
} Window;

// Tells the compiler what a specialized program was built for.
INLINE Window specialized(Window window) {
#ifdef ALIGNED
  window.aligned = ALIGNED;
#endif
#ifdef TAPS_Y
  window.taps_y = TAPS_Y;
  window.taps_x = TAPS_X;
#endif
#ifdef STRIDE_Y
  window.stride_y = STRIDE_Y;
  window.stride_x = STRIDE_X;
  window.dilation_x = DILATION_X;
#endif
  return window;
}

// A work-item's first output.
typedef struct {
  int image;
  int y;
  int x;
  int channel;
} Output;

INLINE Output output_of(Window window, int item) {
  Output output;
  output.channel = take_digit(&item, window.items_per_pixel) * window.item_channels;
  output.x = take_digit(&item, window.items_across);
  output.y = take_digit(&item, window.items_down) * window.item_rows;
  output.image = item;
  return output;
}

INLINE int end_channel(Window window, Output output) {
  return GPU ? output.channel + 1 : window.out_channels;
}

INLINE long output_pixel(Window window, Output output) {
  const long row = (long)output.image * window.out_height + output.y;
  return (row * window.out_width + output.x) * window.out_channels;
}

INLINE int input_y(Window window, Output output, int tap) {
  return output.y * window.stride_y - window.top + tap * window.dilation_y;
}

INLINE int input_x(Window window, Output output, int tap) {
  return output.x * window.stride_x - window.left + tap * window.dilation_x;
}

typedef struct {
  int begin;
  int end;
} Taps;

// Those of the taps from `first` on that lie in [begin, end).
INLINE Taps taps_within(int first, int taps, int dilation, int begin, int end) {
  Taps within = {max(begin - first, 0), max(end - first, 0)};
  if (dilation > 1) {
    within.begin = ((uint)within.begin + dilation - 1) / dilation;
    within.end = ((uint)within.end + dilation - 1) / dilation;
  }
  within.end = min(within.end, taps);
  return within;
}

// The taps that lie in the image or, if `padded` is 1, in its padding.
INLINE Taps taps_down(Window window, Output output, int padded) {
  return taps_within(input_y(window, output, 0), window.taps_y, window.dilation_y,
                     -padded * window.top, window.height + padded * window.bottom);
}

INLINE Taps taps_across(Window window, Output output, int padded) {
  return taps_within(input_x(window, output, 0), window.taps_x, window.dilation_x,
                     -padded * window.left, window.width + padded * window.right);
}

INLINE bool in_image(Window window, int y, int x) {
  return ((uint)y < (uint)window.height) & ((uint)x < (uint)window.width);
}

INLINE long input_pixel(Window window, Output output, int y, int x) {
  return ((long)output.image * window.height + y) * window.width * window.channels +
         (long)x * window.channels;
}

// The nearest pixel of a non-empty image. Reading that and then dropping it, in the place of a
// branch, lets a GPU have all of a window's loads in flight at once.
INLINE long nearest_pixel(Window window, Output output, int y, int x) {
  return input_pixel(window, output, min(max(y, 0), window.height - 1),
                     min(max(x, 0), window.width - 1));
}
