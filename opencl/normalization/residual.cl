// add_layer_norm and add_rms_norm. The line that is kept is the sum, in f32.
#include "normalization/normalize.cl"

typedef struct {
  Source data;
  Format format;
} Residual;

INLINE Floats read_sum(Line line, Residual residual, Index position) {
  const Index index = index_at(line.share, position);
  const Packed beside = load_beside(line, position, residual.data, index, 1, residual.format);
  return read_line(line, position) + decode(beside, residual.format);
}

INLINE Floats recall_sum(Line line, Residual residual, Index position, Index slot) {
  return is_kept(line, slot) ? line.kept[slot] : read_sum(line, residual, position);
}

// Nothing is written before the last pass, so an output may lie on either input.
INLINE void normalize_sum(Line line, Residual residual, float length, Source gamma, Source beta,
                          Target y, Format y_format, Target sum, Format sum_format, Norm norm) {
  Floats totals = 0.0f;
  FOR_EACH_POSITION(line, position, slot) {
    const Floats reals = read_sum(line, residual, position);
    if (is_kept(line, slot)) line.kept[slot] = reals;
    totals = take_in(totals, reals, SUM, line, position);
  }
  Floats mean = 0.0f;
  if (norm.centred) mean = line_total(totals, SUM, line) / length;
  Floats squares = 0.0f;
  FOR_EACH_POSITION(line, position, slot) {
    const Floats deviation = recall_sum(line, residual, position, slot) - mean;
    squares = take_in(squares, deviation * deviation, SUM, line, position);
  }
  const Floats scale = 1.0f / sqrt(line_total(squares, SUM, line) / length + norm.epsilon);
  FOR_EACH_POSITION(line, position, slot) {
    const Floats sums = recall_sum(line, residual, position, slot);
    Floats reals = (sums - mean) * scale;
    if (norm.weights > 0) {
      reals *=
          decode(weights_at(gamma, norm.gamma_format, norm, line, position), norm.gamma_format);
    }
    if (norm.weights > 1) {
      reals += decode(weights_at(beta, norm.beta_format, norm, line, position), norm.beta_format);
    }
    write_line(sums, line, position, sum, sum_format);
    write_line(reals, line, position, y, y_format);
  }
}

#define DEFINE_NORMALIZE_SUM(kind, line)                                                         \
  KERNEL void normalize_sum_##kind(LINES, INPUT(gamma), INPUT(beta), Norm norm, INPUT(residual), \
                                   OUTPUT(sum), Format residual_format, Format sum_format) {     \
    normalize_sum(line, (Residual){DATA(residual), residual_format}, lines.length, DATA(gamma),  \
                  DATA(beta), DATA(y), y_format, DATA(sum), sum_format, norm);                   \
  }
DEFINE_NORMALIZE_SUM(regular, LINE(true, true))
DEFINE_NORMALIZE_SUM(along, LINE(true, false))
