// lrn, whose elements each depend on a few neighbouring channels.
#include "common/reals.cl"
#include "common/walk.cl"
#include "elementwise/functions.cl"

// The channels of a row from `first` on, with 0 for those that it does not have.
INLINE Floats window_at(Source x, Index row, Index first, Index channels, Index elements,
                        Format format) {
  if (first >= 0 && first + LANES <= channels) return load_reals(x, row + first, 1, LANES, format);
#if !GPU
  // One channel at a time would take longer than all the rest. The vector may reach into the
  // neighbouring rows, where there are any.
  if (row + first >= 0 && row + first + LANES <= elements && channels <= INT_MAX) {
    const Ints own = AS(uint, lane_numbers() + (int)first) < (uint)channels;
    return own ? load_reals(x, row + first, 1, LANES, format) : (Floats)0.0f;
  }
#endif
  Lanes stored;
  Lanes inside;
  FOR_FIRST_LANES(lane, LANES) {
    const Index channel = clamp(first + lane, (Index)0, channels - 1);
    stored.word[lane] = load_word(x, row + channel, width_of(format));
    inside.word[lane] = channel == first + lane;
  }
  return inside.words != 0 ? decode(pack(stored.words, width_of(format)), format) : (Floats)0.0f;
}

KERNEL void lrn(WALK, INPUT(x), OUTPUT(y), Format x_format, Format y_format, long elements,
                long size, float alpha, float beta, float bias) {
  const Index channels = walk.row_length;
  FOR_EACH_PIECE(at) FOR_EACH_VECTOR(at) {
    const Index channel = at.index[COLUMN];
    const Index last = min(channel + size / 2, (long)channels - 1);
    Floats squares = 0.0f;
    for (Index first = max(channel - (size - 1) / 2, 1L - LANES); first <= last; ++first) {
      const Floats reals =
          window_at(DATA(x), at.index[0] - channel, first, channels, elements, x_format);
      squares += reals * reals;
    }
    const Floats divisor = raised(bias + alpha * squares, (Floats)beta);
    store_reals(load_reals(DATA(x), AT(at, 0), x_format) / divisor, DATA(y), AT(at, 0), y_format);
  }
}
