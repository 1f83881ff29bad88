// How a mask is spread over x, innermost axis first. See mask_axes.h.
#include "common/reals.cl"
#include "common/walk.cl"

#define MASK_AXES 8

typedef struct {
  Divisor sizes[MASK_AXES];
  long strides[MASK_AXES];
  Format format;
  int count;
} MaskAxes;

INLINE Index place_in_mask(Index index, MaskAxes axes) {
  Index place = 0;
  UNROLL for (int axis = 0; axis < MASK_AXES; ++axis) {
    if (axis >= axes.count) break;
    place += take_index(&index, axes.sizes[axis]) * (Index)axes.strides[axis];
  }
  return place;
}

INLINE Floats as_biases(Floats values, Format format) {
  if (format.storage != U8) return values;
  return values == 0.0f ? (Floats)(-INFINITY) : (Floats)0.0f;
}

// What `count` of the mask's elements add, `stride` apart from `place` on.
INLINE Floats load_run_of_biases(Source mask, Format format, Index place, Index stride, int count) {
  return as_biases(load_reals(mask, place, stride, count, format), format);
}

// What the mask adds to `count` elements of x from `index` on.
INLINE Floats load_biases(Source mask, MaskAxes axes, Index index, int count) {
  Index runs = index;
  if (take_index(&runs, axes.sizes[0]) + count <= (Index)axes.sizes[0].value) {
    return load_run_of_biases(mask, axes.format, place_in_mask(index, axes), axes.strides[0],
                              count);
  }
  Lanes lanes = {(Words)0};
  FOR_FIRST_LANES(lane, count) {
    lanes.real[lane] =
        load_float(mask, place_in_mask(index + lane, axes), axes.format.storage, false);
  }
  return as_biases(lanes.floats, axes.format);
}
