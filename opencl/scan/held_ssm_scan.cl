// ssm_scan. A team holds the states of a channel.
#include "scan/held_state.cl"

typedef struct {
  Packed b[QUADS], c[QUADS];
  uint x, dt;
} Token;

typedef struct {
  Source x, dt, b, c;
  int heads, width, groups;
  int head, channel, group;
} Operands;

INLINE Token load_token(Index number, Operands own) {
  const Index row = number * own.heads + own.head;
  Token token;
  load_line(token.b, own.b, (number * own.groups + own.group) * SIZE, B_STORAGE);
  load_line(token.c, own.c, (number * own.groups + own.group) * SIZE, C_STORAGE);
  token.x = load_single(own.x, row * own.width + own.channel, X_STORAGE);
  token.dt = load_single(own.dt, row, DT_STORAGE);
  return token;
}

KERNEL void ssm_scan_held(long lines, int tokens, int heads, int width, int groups,
                          int has_softplus, INPUT(x), INPUT(dt), INPUT(a), INPUT(b), INPUT(c),
                          INPUT(state), OUTPUT(y), OUTPUT(new_state)) {
  local float scratch[GROUP];
  const Index line = line_of_team(lines);
  const int channel = line % width, head = line / width % heads;
  const Index first_token = line / width / heads * tokens;
  const Operands operands = {DATA(x), DATA(dt), DATA(b), DATA(c), heads,
                             width,   groups,   head,    channel, head / (heads / groups)};
  Packed loaded[QUADS], rates[QUADS];
  load_line(loaded, DATA(state), line * SIZE, STATE_STORAGE);
  load_line(rates, DATA(a), head * SIZE, RATE_PER_STATE ? A_STORAGE : ABSENT);
  const uint rate = load_single(DATA(a), head, RATE_PER_STATE ? ABSENT : A_STORAGE);
  Token now = load_token(first_token, operands);
  Floats held[QUADS];
  FOR_QUADS(quad) held[quad] = values_of(loaded[quad], STATE_STORAGE);

  for (int step = 0; step < tokens; ++step) {
    const Token next = load_token(first_token + min(step + 1, tokens - 1), operands);
    float delta = value_of(now.dt, DT_STORAGE);
    if (has_softplus) delta = softplus(delta);
    const float input = delta * value_of(now.x, X_STORAGE);
    Floats factor = exp(delta * value_of(rate, A_STORAGE));
    Floats terms = 0.0f;
    FOR_QUADS(quad) {
      if (RATE_PER_STATE) factor = exp(delta * values_of(rates[quad], A_STORAGE));
      held[quad] = held[quad] * factor + input * values_of(now.b[quad], B_STORAGE);
      if (is_in_line(quad)) terms += held[quad] * values_of(now.c[quad], C_STORAGE);
    }
    const float result = sum_over_team(terms, scratch);
    if (position_of(0) == 0 && has_a_line(lines)) {
      store_float(result, DATA(y), ((first_token + step) * heads + head) * width + channel,
                  Y_STORAGE, true);
    }
    now = next;
  }

  FOR_QUADS(quad) {
    if (!is_in_line(quad) || !has_a_line(lines)) continue;
    store_float4(held[quad], DATA(new_state), line * SIZE + position_of(quad), NEW_STATE_STORAGE,
                 true);
  }
}
