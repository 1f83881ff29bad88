#include "scan/state.cl"

// The columns of a state do not depend on each other. A work-item takes one through all the tokens.
kernel void gated_delta(long items, long tokens, long query_heads, long key_heads, long heads,
                        long key_size, long value_size, float scale, int corrects, int is_tiled,
                        int has_decay_per_row, global float4* restrict workspace, FLOATS_IN(q),
                        FLOATS_IN(k), FLOATS_IN(v), FLOATS_IN(decay), FLOATS_IN(beta),
                        FLOATS_IN(state), FLOATS_OUT(y), FLOATS_OUT(new_state)) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long column = item % value_size, head = item / value_size % heads;
  const long first_token = item / value_size / heads * tokens;
  const long key_head = shared_head(head, heads, key_heads, is_tiled);
  const long queries = (query_heads + heads - 1) / heads;
  const long first_query =
      queries > 1 ? head * queries : shared_head(head, heads, query_heads, is_tiled);
  const long top = item / value_size * key_size * value_size + column;
  global float4* const own = OWN_STATE(workspace, item, (key_size + 3) / 4);
  const long step = STATE_STEP(items);

  for (long row = 0, at = 0; row < key_size; row += 4, at += step) {
    own[at] = state_storage == ABSENT ? (float4)0.0f
                                      : load_spaced_quad(DATA(state), top + row * value_size,
                                                         value_size, key_size - row, state_storage);
  }
  for (long token = first_token; token < first_token + tokens; ++token) {
    const long gate = token * heads + head;
    const long key = (token * key_heads + key_head) * key_size;
    float4 factor = 1.0f;
    if (decay_storage != ABSENT && !has_decay_per_row) {
      factor = exp(load_one(DATA(decay), gate, decay_storage));
    }
    float4 recalled = 0.0f;
    for (long row = 0, at = 0; row < key_size; row += 4, at += step) {
      if (has_decay_per_row) {
        factor = exp(load_quad(DATA(decay), gate * key_size + row, key_size - row, decay_storage));
      }
      const float4 decayed = own[at] * factor;
      own[at] = decayed;
      recalled += decayed * load_quad(DATA(k), key + row, key_size - row, k_storage);
    }
    float written = load_one(DATA(v), gate * value_size + column, v_storage);
    if (corrects) written -= sum_of_quad(recalled);
    if (beta_storage != ABSENT) written *= load_one(DATA(beta), gate, beta_storage);
    for (long query = 0; query < queries; ++query) {
      const long first = (token * query_heads + first_query + query) * key_size;
      float4 sum = 0.0f;
      for (long row = 0, at = 0; row < key_size; row += 4, at += step) {
        float4 held = own[at];
        if (query == 0) {
          held += written * load_quad(DATA(k), key + row, key_size - row, k_storage);
          own[at] = held;
        }
        sum += held * load_quad(DATA(q), first + row, key_size - row, q_storage);
      }
      const long index = (gate * queries + query) * value_size + column;
      store_float(scale * sum_of_quad(sum), DATA(y), index, y_storage, true);
    }
  }
  for (long row = 0, at = 0; row < key_size; row += 4, at += step) {
    store_spaced_quad(own[at], DATA(new_state), top + row * value_size, value_size, key_size - row,
                      new_state_storage);
  }
}
