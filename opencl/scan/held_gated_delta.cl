// gated_delta with one query for each head. A team holds a column of the state.
#include "scan/held_state.cl"

typedef struct {
  Packed key[QUADS], query[QUADS], decays[QUADS];
  uint value, decay, beta;
} Token;

typedef struct {
  Source q, k, v, decay, beta;
  int query_heads, key_heads, heads, value_size;
  int query_head, key_head, head, column;
} Operands;

INLINE Token load_token(Index number, Operands own) {
  const Index gate = number * own.heads + own.head;
  Token token;
  load_line(token.key, own.k, (number * own.key_heads + own.key_head) * SIZE, K_STORAGE);
  load_line(token.query, own.q, (number * own.query_heads + own.query_head) * SIZE, Q_STORAGE);
  load_line(token.decays, own.decay, gate * SIZE, DECAY_PER_ROW ? DECAY_STORAGE : ABSENT);
  token.decay = load_single(own.decay, gate, DECAY_PER_ROW ? ABSENT : DECAY_STORAGE);
  token.value = load_single(own.v, gate * own.value_size + own.column, V_STORAGE);
  token.beta = load_single(own.beta, gate, BETA_STORAGE);
  return token;
}

KERNEL void gated_delta_held(long lines, int tokens, int query_heads, int key_heads, int heads,
                             int value_size, float scale, int corrects, int is_tiled, INPUT(q),
                             INPUT(k), INPUT(v), INPUT(decay), INPUT(beta), INPUT(state), OUTPUT(y),
                             OUTPUT(new_state)) {
  local float scratch[GROUP];
  const Index line = line_of_team(lines);
  const int column = line % value_size, head = line / value_size % heads;
  const Index first_token = line / value_size / heads * tokens;
  const int key_head = shared_head(head, heads, key_heads, is_tiled);
  const int query_head = shared_head(head, heads, query_heads, is_tiled);
  const Index top = (line - column) * SIZE + column;
  Floats held[QUADS];
  FOR_QUADS(quad) {
    held[quad] = 0.0f;
    if (STATE_STORAGE == ABSENT || !is_in_line(quad)) continue;
    held[quad] = load_spaced_quad(DATA(state), top + position_of(quad) * value_size, value_size,
                                  LANES, STATE_STORAGE);
  }

  const Operands operands = {DATA(q),     DATA(k),   DATA(v), DATA(decay), DATA(beta),
                             query_heads, key_heads, heads,   value_size,  query_head,
                             key_head,    head,      column};
  Token now = load_token(first_token, operands);
  for (int step = 0; step < tokens; ++step) {
    const Token next = load_token(first_token + min(step + 1, tokens - 1), operands);
    Floats factor = exp(value_of(now.decay, DECAY_STORAGE));
    Floats recalled = 0.0f;
    FOR_QUADS(quad) {
      if (DECAY_PER_ROW) factor = exp(values_of(now.decays[quad], DECAY_STORAGE));
      if (DECAY_STORAGE != ABSENT) held[quad] *= factor;
      if (is_in_line(quad)) recalled += held[quad] * values_of(now.key[quad], K_STORAGE);
    }
    const float correction = sum_over_team(recalled, scratch);
    float written = value_of(now.value, V_STORAGE);
    if (corrects) written -= correction;
    if (BETA_STORAGE != ABSENT) written *= value_of(now.beta, BETA_STORAGE);
    Floats terms = 0.0f;
    FOR_QUADS(quad) {
      held[quad] += written * values_of(now.key[quad], K_STORAGE);
      if (is_in_line(quad)) terms += held[quad] * values_of(now.query[quad], Q_STORAGE);
    }
    const float result = scale * sum_over_team(terms, scratch);
    if (position_of(0) == 0 && has_a_line(lines)) {
      store_float(result, DATA(y), ((first_token + step) * heads + head) * value_size + column,
                  Y_STORAGE, true);
    }
    now = next;
  }

  FOR_QUADS(quad) {
    if (!is_in_line(quad) || !has_a_line(lines)) continue;
    store_spaced_quad(held[quad], DATA(new_state), top + position_of(quad) * value_size, value_size,
                      LANES, NEW_STATE_STORAGE);
  }
}
