#include "scan/state.cl"

// A work-item takes the states of one channel through all the tokens.
kernel void ssm_scan(long items, long tokens, long heads, long width, long groups, long states,
                     int has_softplus, int has_rate_per_state, global float4* restrict workspace,
                     FLOATS_IN(x), FLOATS_IN(dt), FLOATS_IN(a), FLOATS_IN(b), FLOATS_IN(c),
                     FLOATS_IN(state), FLOATS_OUT(y), FLOATS_OUT(new_state)) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long channel = item % width, head = item / width % heads;
  const long group = head / (heads / groups);
  const long first_token = item / width / heads * tokens;
  global float4* const own = OWN_STATE(workspace, item, (states + 3) / 4);
  const long step = STATE_STEP(items);

  for (long n = 0, at = 0; n < states; n += 4, at += step) {
    own[at] = state_storage == ABSENT
                  ? (float4)0.0f
                  : load_quad(DATA(state), item * states + n, states - n, state_storage);
  }
  for (long token = first_token; token < first_token + tokens; ++token) {
    const long row = token * heads + head;
    const long shared = (token * groups + group) * states;
    float delta = load_one(DATA(dt), row, dt_storage);
    if (has_softplus) delta = softplus(delta);
    const float input = delta * load_one(DATA(x), row * width + channel, x_storage);
    float4 factor = 0.0f;
    if (!has_rate_per_state) factor = exp(delta * load_one(DATA(a), head, a_storage));
    float4 sum = 0.0f;
    for (long n = 0, at = 0; n < states; n += 4, at += step) {
      const long left = states - n;
      if (has_rate_per_state) {
        factor = exp(delta * load_quad(DATA(a), head * states + n, left, a_storage));
      }
      const float4 next =
          own[at] * factor + input * load_quad(DATA(b), shared + n, left, b_storage);
      own[at] = next;
      sum += next * load_quad(DATA(c), shared + n, left, c_storage);
    }
    store_float(sum_of_quad(sum), DATA(y), row * width + channel, y_storage, true);
  }
  for (long n = 0, at = 0; n < states; n += 4, at += step) {
    store_quad(own[at], DATA(new_state), item * states + n, states - n, new_state_storage);
  }
}
