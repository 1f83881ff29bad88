#include "scan/state.cl"

// A work-item takes four channels of one row of the state followed by x. The first `tokens` rows
// each start the window of an output, and the others are the new state.
kernel void causal_conv(long items, long tokens, long channels, long taps, int has_silu,
                        FLOATS_IN(x), FLOATS_IN(w), FLOATS_IN(bias), FLOATS_IN(state),
                        FLOATS_OUT(y), FLOATS_OUT(new_state)) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long quads = (channels + 3) / 4, carried = taps - 1;
  const long channel = item % quads * 4, left = channels - channel;
  const long row = item / quads % (tokens + carried), batch = item / quads / (tokens + carried);
  const bool is_kept = row >= tokens;
  float4 sum = 0.0f;
  if (bias_storage != ABSENT) sum = load_quad(DATA(bias), channel, left, bias_storage);
  for (long tap = 0; tap < taps; ++tap) {
    float4 value = 0.0f;
    if (row + tap >= carried) {
      const long index = (batch * tokens + row + tap - carried) * channels + channel;
      value = load_quad(DATA(x), index, left, x_storage);
    } else if (state_storage != ABSENT) {
      const long index = (batch * carried + row + tap) * channels + channel;
      value = load_quad(DATA(state), index, left, state_storage);
    }
    if (is_kept) {
      const long index = (batch * carried + row - tokens) * channels + channel;
      store_quad(value, DATA(new_state), index, left, new_state_storage);
      return;
    }
    sum += value * load_spaced_quad(DATA(w), channel * taps + tap, taps, left, w_storage);
  }
  if (has_silu) {
    const float4 small = exp(-fabs(sum));
    sum *= (sum < 0.0f ? small : (float4)1.0f) / (1.0f + small);
  }
  store_quad(sum, DATA(y), (batch * tokens + row) * channels + channel, left, y_storage);
}
