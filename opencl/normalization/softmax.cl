// softmax, log_softmax and masked_softmax.
#include "common/exponential.cl"
#include "normalization/line.cl"

// The size of beta applies after the shift, where it cannot overflow a finite logit.
INLINE void softmax(Line line, Target y, Format format, float beta, bool logarithm) {
  const Stage stage = line.mailbox.stage;
  const float sign = beta < 0.0f ? -1.0f : 1.0f;
  const float size = beta * sign;
  Tally tops = start_tally(MAX);
  if (stage.posts) {
    first_pass(&tops, line, sign);
  } else {
    FOR_EACH_NOTE(line, part) take_lanes(&tops, note_of(line, part).first, line.share.width);
  }
  const Floats top = line_total(tops, line);
  // A part that is all hidden adds nothing to its line, and a masked line gives zeros.
  const bool may_be_hidden = line.kind == MASKED || !stage.collects;
  const Floats shift = may_be_hidden ? (top == -INFINITY ? (Floats)0.0f : top) : top;

  Tally sums = start_tally(SUM);
  if (stage.posts) {
    ON_EACH_POSITION(line, {
      fetch_output_and_next_line(line, position, y, format);
      const Floats terms =
          exponential_below_one((recall(line, position, slot) * sign - shift) * size);
      if (!logarithm && slot < line.slots) line.kept[slot] = terms;
      take_in(&sums, terms, line, position);
    });
  } else {
    FOR_EACH_NOTE(line, part) {
      const Note note = note_of(line, part);
      take_lanes(&sums, note.second * exponential_below_one((note.first - shift) * size),
                 line.share.width);
    }
  }
  const Floats sum = line_total(sums, line);
  if (!stage.collects) {
    post_note(top, sum, line);
  } else if (logarithm) {
    const Floats log_of_sum = line.share.along ? (Floats)log(sum.s0) : log(sum);
    ON_EACH_POSITION(line, {
      const Floats logits = (recall(line, position, slot) * sign - shift) * size;
      write_line(logits - log_of_sum, line, position, y, format);
    });
  } else {
    Floats share = 1.0f / sum;
    if (line.kind == MASKED) share = sum == 0.0f ? (Floats)0.0f : share;
    ON_EACH_POSITION(line, {
      const Floats terms =
          slot < line.slots
              ? line.kept[slot]
              : exponential_below_one((read_line(line, position) * sign - shift) * size);
      write_line(terms * share, line, position, y, format);
    });
  }
}

KERNEL void softmax_along(LINES, float beta, int logarithm) {
  softmax(LINE(true), DATA(y), y_format, beta, logarithm);
}

KERNEL void softmax_across(LINES, float beta, int logarithm) {
  softmax(LINE(false), DATA(y), y_format, beta, logarithm);
}

#if BYTES != 1
INLINE void masked_softmax(Line line, Target y, Format format, Source mask, const MaskAxes* axes,
                           float beta) {
  line.kind = MASKED;
  line.beside = mask;
  line.beta = beta;
  line.axes = axes;
  line.mask_start = place_in_mask(line.share.start, *axes);
  softmax(line, y, format, 1.0f, false);
}

KERNEL void masked_softmax_along(LINES, INPUT(mask), MaskAxes axes, float beta) {
  masked_softmax(LINE(true), DATA(y), y_format, DATA(mask), &axes, beta);
}

KERNEL void masked_softmax_across(LINES, INPUT(mask), MaskAxes axes, float beta) {
  masked_softmax(LINE(false), DATA(y), y_format, DATA(mask), &axes, beta);
}
#endif
