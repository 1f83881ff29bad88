// From the sums of a weighted layer to its outputs: bias, requantization and clamp.

#include "layer/vectors.cl"

#define NO_BIAS (-1)

typedef struct {
  int storage;
  int zero_point;
  int bias_storage;
  float low;  // a quantized output's limits are in its own steps
  float high;
  int aligned;
} Finish;

typedef struct {
  Floats bias;
  Ints integer_bias;
  Floats multiplier;  // from an integer sum to steps of the output
} Channels;

// Sums with their bias, in the output's units.
typedef struct {
  Floats values;
  Ints totals;  // of integer sums, saturated and not scaled: a float would not hold them exactly
} Results;

INLINE Channels load_channels(Finish finish, int operand_storage, Source bias,
                              global const float* multipliers, long channel, int count) {
  Channels channels = {0.0f, 0, 0.0f};
  if (finish.aligned) count = LANES;
  if (is_float(operand_storage)) {
    if (finish.bias_storage == NO_BIAS) return channels;
    channels.bias = load_floats(bias, channel, count, finish.bias_storage, finish.aligned);
  } else {
    channels.multiplier = load_floats((Source)multipliers, channel, count, F32, finish.aligned);
    if (finish.bias_storage == NO_BIAS) return channels;
    channels.integer_bias = load_ints(bias, channel, count, S32, finish.aligned);
  }
  return channels;
}

INLINE Results biased(Floats sums, Channels channels) {
  const Results results = {sums + channels.bias, (Ints)0};
  return results;
}

// A sum and its bias may overflow an int together, so their upper and lower bits are added apart.
INLINE Results rescaled(Ints sums, Channels channels) {
  const Floats upper = LANED(convert_float)((sums >> 8) + (channels.integer_bias >> 8));
  const Floats lower = LANED(convert_float)((sums & 255) + (channels.integer_bias & 255));
  const Results results = {(upper * 256.0f + lower) * channels.multiplier,
                           add_sat(sums, channels.integer_bias)};
  return results;
}

INLINE Results rescaled_long(Longs sums, Channels channels) {
  const Longs total = sums + LANED(convert_long)(channels.integer_bias);
  const Results results = {LANED(convert_float)(total) * channels.multiplier,
                           JOIN(LANED(convert_int), _sat)(total)};
  return results;
}

// Rounding is monotonic, so clamping to the rounded limits is rounding the clamped value.
INLINE Ints clamped_integers(Results results, Channels channels, Finish finish) {
  const Ints rounded = JOIN(LANED(convert_int), _sat_rte)(results.values);
  const Ints integers = channels.multiplier == 1.0f ? results.totals : rounded;
  // Oclgrind applies scalar limits to the first lane only.
  const Ints low = (Ints)convert_int_sat_rte(finish.low);
  const Ints high = (Ints)convert_int_sat_rte(finish.high);
  return clamp(integers, low, high);
}

INLINE void store_clamped(Results results, Channels channels, Finish finish, Target y, long index,
                          int count) {
  if (finish.storage == S32) {
    store_s32(clamped_integers(results, channels, finish), y, index, count, finish.aligned);
    return;
  }
  const Floats values =
      lowered_to(raised_to(results.values, (Floats)finish.low), (Floats)finish.high);
  const Format format = {finish.storage, finish.zero_point, 1.0f, 1.0f};
  store_reals(values, y, index, count, format, finish.aligned);
}
