// layer_norm, rms_norm, l2_normalize, and the norms of x + residual, which also give that sum.
#include "normalization/line.cl"

typedef struct {
  Format gamma_format, beta_format;
  float epsilon;
  int centred;
  int unit_length;  // divides by max(sqrt(sum), epsilon), not by sqrt(mean + epsilon)
  int weights;      // none, gamma, or gamma and beta
} Norm;

INLINE float length_of_part(Line line, long part) {
  return min(line.lines.part_length, line.lines.length - part * line.lines.part_length);
}

// The sum of a line's values, and that of their squared deviations, which has a pass of its own.
INLINE Note totals_of(Line line, Target y, Format format, Norm norm) {
  const bool reads = line.mailbox.stage.posts;
  Tally sums = start_tally(SUM);
  if (!reads) {
    FOR_EACH_NOTE(line, part) take_lanes(&sums, note_of(line, part).first, line.share.width);
  } else if (norm.centred || keeps_values(line)) {
    first_pass(&sums, line, 1.0f);
  }
  Note totals = {(Floats)0.0f, (Floats)0.0f};
  if (norm.centred) totals.first = line_total(sums, line);
  const float length = reads ? length_of_part(line, get_group_id(1)) : line.lines.length;
  const Floats mean = totals.first / length;

  Tally squares = start_tally(SUM);
  if (reads) {
    ON_EACH_POSITION(line, {
      fetch_output_and_next_line(line, position, y, format);
      const Floats deviations = recall(line, position, slot) - mean;
      take_in(&squares, deviations * deviations, line, position);
    });
  } else {
    // To the squares about each part's own mean come those of the means about the line's.
    FOR_EACH_NOTE(line, part) {
      const Note note = note_of(line, part);
      const float count = length_of_part(line, part);
      const Floats apart = note.first / count - mean;
      take_lanes(&squares, note.second + count * apart * apart, line.share.width);
    }
  }
  totals.second = line_total(squares, line);
  return totals;
}

// Nothing is written before the last pass, so an output may lie on any input.
INLINE void normalize_line(Line line, Source gamma, Source beta, Target y, Format format,
                           Target sum, Format sum_format, Norm norm) {
  const Note totals = totals_of(line, y, format, norm);
  if (!line.mailbox.stage.collects) {
    post_note(totals.first, totals.second, line);
    return;
  }
  const float length = line.lines.length;
  const Floats mean = totals.first / length;
  Floats divisor = sqrt(norm.unit_length ? totals.second : totals.second / length + norm.epsilon);
  if (norm.unit_length) divisor = divisor < norm.epsilon ? (Floats)norm.epsilon : divisor;
  const Floats scale = 1.0f / divisor;
  // Only lines that their vectors lie along have weights.
  const int weights = line.share.along ? norm.weights : 0;
  ON_EACH_POSITION(line, {
    const int count = lanes_at(line, position);
    const Floats values = recall(line, position, slot);
    Floats reals = (values - mean) * scale;
    if (weights > 0) reals *= load_reals(gamma, position, 1, count, norm.gamma_format);
    if (weights > 1) reals += load_reals(beta, position, 1, count, norm.beta_format);
    if (line.kind == SUMMED) write_line(values, line, position, sum, sum_format);
    write_line(reals, line, position, y, format);
  });
}

#define NORM LINES, INPUT(gamma), INPUT(beta), Norm norm

KERNEL void normalize_along(NORM) {
  normalize_line(LINE(true), DATA(gamma), DATA(beta), DATA(y), y_format, 0, y_format, norm);
}

KERNEL void normalize_across(NORM) {
  normalize_line(LINE(false), DATA(gamma), DATA(beta), DATA(y), y_format, 0, y_format, norm);
}

KERNEL void normalize_sum_along(NORM, INPUT(residual), OUTPUT(sum), Format residual_format,
                                Format sum_format) {
  Line line = LINE(true);
  line.kind = SUMMED;
  line.beside = DATA(residual);
  line.beside_format = residual_format;
  normalize_line(line, DATA(gamma), DATA(beta), DATA(y), y_format, DATA(sum), sum_format, norm);
}
