// Copies an operand into rows that the copy engine can read. See operand.h.

#include "common/divisor.cl"

typedef struct {
  Divisor outputs;
  Divisor taps;
  long element_stride;
  int inputs;
  int stride;
  int dilation;
  int before;
} Fold;

typedef struct {
  Fold x;
  Fold y;
  Divisor channels;
  Divisor chunks;
  Divisor images;
  long image_stride;
  long matrix_stride;
} Unfolding;

INLINE bool lies_inside(const Unfolding* plan, int left, int top, int tap_x, int tap_y) {
  return ((uint)(left + tap_x * plan->x.dilation) < (uint)plan->x.inputs) &
         ((uint)(top + tap_y * plan->y.dilation) < (uint)plan->y.inputs) &
         (tap_y < (int)plan->y.taps.value);
}

INLINE long offset_of(const Unfolding* plan, int left, int top, int tap_x, int tap_y) {
  return (top + tap_y * plan->y.dilation) * plan->y.element_stride +
         (left + tap_x * plan->x.dilation) * plan->x.element_stride;
}

// A work-item makes a chunk of eight elements. A pixel of the copy counts (tap y, tap x, channel).
kernel void unfold(INPUT(from), global uint4* to, Unfolding plan, int chunks) {
  const int chunk = get_global_id(0);
  if (chunk >= chunks) return;
  int place = chunk;
  int tap_y = 8 * take_digit(&place, plan.chunks);
  const int left = take_digit(&place, plan.x.outputs) * plan.x.stride - plan.x.before;
  const int top = take_digit(&place, plan.y.outputs) * plan.y.stride - plan.y.before;
  const int image = take_digit(&place, plan.images);
  global const ushort* const pixels =
      (global const ushort*)DATA(from) + place * plan.matrix_stride + image * plan.image_stride;
  int channel = take_digit(&tap_y, plan.channels);
  int tap_x = take_digit(&tap_y, plan.x.taps);

  uint elements[8];
  if (channel + 8 <= (int)plan.channels.value && lies_inside(&plan, left, top, tap_x, tap_y)) {
    global const ushort* const first = pixels + offset_of(&plan, left, top, tap_x, tap_y) + channel;
#pragma unroll
    for (int i = 0; i < 8; ++i) elements[i] = first[i];
  } else {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      elements[i] = 0;
      if (lies_inside(&plan, left, top, tap_x, tap_y)) {
        elements[i] = pixels[offset_of(&plan, left, top, tap_x, tap_y) + channel];
      }
      const bool ends_pixel = ++channel == (int)plan.channels.value;
      if (ends_pixel) channel = 0;
      tap_x += ends_pixel;
      const bool ends_line = tap_x == (int)plan.x.taps.value;
      if (ends_line) tap_x = 0;
      tap_y += ends_line;
    }
  }
  to[chunk] = (uint4)(elements[0] | elements[1] << 16, elements[2] | elements[3] << 16,
                      elements[4] | elements[5] << 16, elements[6] | elements[7] << 16);
}
