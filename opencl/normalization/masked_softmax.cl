#include "common/exponential.cl"
#include "normalization/line.cl"

#define MASK_AXES 8

// How a mask is spread over x, innermost axis first. See mask_axes.h.
typedef struct {
  long sizes[MASK_AXES];
  long strides[MASK_AXES];
  Format format;
  int count;
} MaskAxes;

INLINE Index place_in_mask(Index index, MaskAxes axes) {
  Index place = 0;
  UNROLL for (int axis = 0; axis < MASK_AXES; ++axis) {
    if (axis >= axes.count) continue;
    const Index size = axes.sizes[axis];
    place += index % size * (Index)axes.strides[axis];
    index /= size;
  }
  return place;
}

// What the mask adds to `count` elements of x from `index` on.
INLINE Floats load_biases(Source mask, MaskAxes axes, Index index, int count) {
  const Index run = axes.sizes[0];
  Lanes lanes = {(Words)0};
  if (index % run + count <= run) {
    lanes.floats =
        load_reals(mask, place_in_mask(index, axes), axes.strides[0], count, axes.format);
  } else {
    FOR_FIRST_LANES(lane, count) {
      lanes.real[lane] =
          load_float(mask, place_in_mask(index + lane, axes), axes.format.storage, false);
    }
  }
  if (axes.format.storage != U8) return lanes.floats;
  return lanes.floats == 0.0f ? (Floats)(-INFINITY) : (Floats)0.0f;
}

// Fused by name, so that a logit that is not kept is the same each time.
INLINE Floats read_logits(Line line, Index position, Source mask, MaskAxes axes, float beta) {
  const Floats biases =
      load_biases(mask, axes, index_at(line.share, position), count_at(line.share, position));
  return fma(read_line(line, position), (Floats)beta, biases);
}

INLINE void masked_softmax(Line line, Target y, Format format, Source mask, MaskAxes axes,
                           float beta) {
  Floats top = -INFINITY;
  FOR_EACH_POSITION(line, position, slot) {
    const Floats logits = read_logits(line, position, mask, axes, beta);
    if (is_kept(line, slot)) line.kept[slot] = logits;
    top = take_in(top, logits, MAX, line, position);
  }
  top = line_total(top, MAX, line);
  // A line that is all hidden gives zeros.
  const Floats shift = top == -INFINITY ? (Floats)0.0f : top;
  Floats sums = 0.0f;
  FOR_EACH_POSITION(line, position, slot) {
    const bool kept = is_kept(line, slot);
    const Floats logits = kept ? line.kept[slot] : read_logits(line, position, mask, axes, beta);
    const Floats terms = exponential(logits - shift);
    if (kept) line.kept[slot] = terms;
    sums = take_in(sums, terms, SUM, line, position);
  }
  sums = line_total(sums, SUM, line);
  const Floats share = sums == 0.0f ? (Floats)0.0f : 1.0f / sums;
  FOR_EACH_POSITION(line, position, slot) {
    const Floats terms = is_kept(line, slot)
                             ? line.kept[slot]
                             : exponential(read_logits(line, position, mask, axes, beta) - shift);
    write_line(terms * share, line, position, y, format);
  }
}

#define DEFINE_MASKED_SOFTMAX(kind, line)                                            \
  KERNEL void masked_softmax_##kind(LINES, INPUT(mask), MaskAxes axes, float beta) { \
    masked_softmax(line, DATA(y), y_format, DATA(mask), axes, beta);                 \
  }
FOR_EACH_KIND_OF_LINE(DEFINE_MASKED_SOFTMAX)
