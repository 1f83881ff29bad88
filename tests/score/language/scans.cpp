// cumsum, and the ops that carry a state from token to token.
#include <algorithm>

#include "tests/score/language/language.h"

namespace score::language {
namespace {

enum class Cumsum : uint8_t { in_order, by_doubling, inclusive_in_reverse, carry_of_one_block };

Floats running_sums(Floats row, Cumsum cumsum) {
  const int64_t length = std::ssize(row);
  if (cumsum == Cumsum::by_doubling) {
    for (int64_t step = 1; step < length; step *= 2) {
      for (int64_t i = length - 1; i >= step; --i) row[i] += row[i - step];
    }
    return row;
  }
  const int64_t block = cumsum == Cumsum::carry_of_one_block ? 256 : length;
  float carry = 0;
  for (int64_t first = 0; first < length; first += block) {
    const auto part = std::span(row).subspan(first, std::min(block, length - first));
    std::partial_sum(part.begin(), part.end(), part.begin());
    const float total = part.back();
    for (float& sum : part) sum += carry;
    carry = total;
  }
  return row;
}

void cumsum(const Call& call, Cumsum cumsum) {
  const Around around(call.input(0), call.integer("axis"));
  const bool reverse = call.flag("reverse");
  const bool exclusive =
      call.flag("exclusive") && !(reverse && cumsum == Cumsum::inclusive_in_reverse);
  Floats y = load(call.input(0));
  for (int64_t row = 0; row < around.rows(); ++row) {
    Floats terms = around.row(y, row);
    if (reverse) std::ranges::reverse(terms);
    if (exclusive) terms.insert(terms.begin(), 0);
    const Floats sums = running_sums(std::move(terms), cumsum);
    for (int64_t i = 0; i < around.length; ++i) {
      y[around.at(row, reverse ? around.length - 1 - i : i)] = sums[i];
    }
  }
  store(call.output(), y);
}

enum class Scan : uint8_t {
  right,
  drops_initial_state,
  resets_after_64_tokens,
  state_in_bf16,
  other_sharing,
  recalls_before_decay,
  softplus_overflows,
};

Floats initial_state(const Call& call, int index, Scan scan) {
  const bool is_given = has_input(call, index) && scan != Scan::drops_initial_state;
  return is_given ? load(call.input(index)) : Floats(call.output(1).size());
}

// What becomes of a head's state before a token.
void carry_over(std::span<float> state, int64_t token, Scan scan) {
  if (scan == Scan::resets_after_64_tokens && token == 64) std::ranges::fill(state, 0);
  if (scan != Scan::state_in_bf16) return;
  for (float& value : state) value = keep_bits(value, 8);
}

class GatedDelta {
 public:
  GatedDelta(const Call& call, Scan scan)
      : call_(call),
        scan_(scan),
        heads_(call.input(2).dim(2)),
        rows_(call.input(0).dim(3)),
        columns_(call.input(2).dim(3)),
        q_(load(call.input(0))),
        k_(load(call.input(1))),
        v_(load(call.input(2))),
        decay_(optional_input(call, 3)),
        beta_(optional_input(call, 4)) {}

  // `step` counts the tokens of every batch.
  void write(std::span<float> state, int64_t step, int64_t head) const {
    const int64_t at = step * heads_ + head;
    const int64_t key_heads = call_.input(1).dim(2);
    const auto key = std::span(k_).subspan((step * key_heads + shared(head, key_heads)) * rows_);
    Floats recalled = recall(state, key);
    for (int64_t row = 0; row < rows_ && !decay_.empty(); ++row) {
      const float factor = std::exp(decay_[call_.input(3).rank() == 4 ? at * rows_ + row : at]);
      for (float& value : state.subspan(row * columns_, columns_)) value *= factor;
    }
    if (scan_ != Scan::recalls_before_decay) recalled = recall(state, key);
    const bool corrects = call_.word("rule") == "delta";
    for (int64_t column = 0; column < columns_; ++column) {
      const float lacking = v_[at * columns_ + column] - (corrects ? recalled[column] : 0);
      const float change = (beta_.empty() ? 1 : beta_[at]) * lacking;
      for (int64_t row = 0; row < rows_; ++row) state[row * columns_ + column] += key[row] * change;
    }
  }

  void read(std::span<const float> state, int64_t step, int64_t head, Floats& y) const {
    const int64_t query_heads = call_.input(0).dim(2);
    const int64_t readers = std::max<int64_t>(query_heads / heads_, 1);
    const auto scale = static_cast<float>(call_.real("scale"));
    for (int64_t reader = head * readers; reader < (head + 1) * readers; ++reader) {
      const int64_t own = readers > 1 ? reader : shared(head, query_heads);
      const Floats sums = recall(state, std::span(q_).subspan((step * query_heads + own) * rows_));
      const auto place = y.begin() + (step * heads_ * readers + reader) * columns_;
      std::ranges::transform(sums, place, [=](float sum) { return scale * sum; });
    }
  }

 private:
  int64_t shared(int64_t head, int64_t count) const {
    const bool is_tiled = call_.word("sharing") == "tiled" && scan_ != Scan::other_sharing;
    return is_tiled ? head % count : head / (heads_ / count);
  }

  Floats recall(std::span<const float> state, std::span<const float> key) const {
    Floats sums(columns_);
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t i = 0; i < columns_; ++i) sums[i] += key[row] * state[row * columns_ + i];
    }
    return sums;
  }

  const Call& call_;
  Scan scan_;
  int64_t heads_;
  int64_t rows_;
  int64_t columns_;
  Floats q_;
  Floats k_;
  Floats v_;
  Floats decay_;
  Floats beta_;
};

// Calls `take(state, step, head)` for each head's tokens in order, and stores the last states.
template <typename Take>
void scan_heads(const Call& call, Scan scan, Take take) {
  const Tensor last = call.output(1);
  const int64_t tokens = call.input(0).dim(1);
  const int64_t size = last.size(2, 4);
  Floats states = initial_state(call, 5, scan);
  for (int64_t at = 0; at < last.size(0, 2); ++at) {
    const auto state = std::span(states).subspan(at * size, size);
    for (int64_t token = 0; token < tokens; ++token) {
      carry_over(state, token, scan);
      take(state, at / last.dim(1) * tokens + token, at % last.dim(1));
    }
  }
  store(last, states);
}

void gated_delta(const Call& call, Scan scan) {
  const GatedDelta rule(call, scan);
  Floats y(call.output().size());
  scan_heads(call, scan, [&](std::span<float> state, int64_t step, int64_t head) {
    rule.write(state, step, head);
    rule.read(state, step, head, y);
  });
  store(call.output(), y);
}

void ssm_scan(const Call& call, Scan scan) {
  const Floats x = load(call.input(0));
  const Floats dt = load(call.input(1));
  const Floats a = load(call.input(2));
  const Floats b = load(call.input(3));
  const Floats c = load(call.input(4));
  const int64_t heads = call.input(0).dim(2);
  const int64_t rows = call.input(0).dim(3);
  const int64_t groups = call.input(3).dim(2);
  const int64_t size = call.input(3).dim(3);
  const bool has_rate_for_each = call.input(2).rank() == 2;
  Floats y(x.size());
  scan_heads(call, scan, [&](std::span<float> state, int64_t step, int64_t head) {
    const int64_t at = step * heads + head;
    const bool is_linear = dt[at] > 20 && scan != Scan::softplus_overflows;
    const float delta = !call.flag("softplus") || is_linear ? dt[at] : std::log1p(std::exp(dt[at]));
    const int64_t group = scan == Scan::other_sharing ? head % groups : head / (heads / groups);
    const int64_t first = (step * groups + group) * size;
    for (int64_t i = 0; i < size; ++i) {
      const float decay = std::exp(delta * a[has_rate_for_each ? head * size + i : head]);
      for (int64_t row = 0; row < rows; ++row) {
        float& value = state[row * size + i];
        value = decay * value + delta * x[at * rows + row] * b[first + i];
        y[at * rows + row] += value * c[first + i];
      }
    }
  });
  store(call.output(), y);
}

enum class Convolution : uint8_t { right, drops_initial_state, new_state_from_x_alone };

void causal_conv1d(const Call& call, Convolution convolution) {
  const Floats x = load(call.input(0));
  const Floats w = load(call.input(1));
  const Floats bias = optional_input(call, 2);
  const bool drops = convolution == Convolution::drops_initial_state;
  Floats state = initial_state(call, 3, drops ? Scan::drops_initial_state : Scan::right);
  const Around tokens(call.input(0), 1);
  const Around kept(call.output(1), 1);
  const bool has_silu = call.word("activation") == "silu";
  Floats y(x.size());
  for (int64_t row = 0; row < tokens.rows(); ++row) {
    const int64_t channel = row % tokens.inner;
    Floats line = kept.row(state, row);
    std::ranges::copy(tokens.row(x, row), std::back_inserter(line));
    const auto taps = std::span(w).subspan(channel * (kept.length + 1), kept.length + 1);
    for (int64_t token = 0; token < tokens.length; ++token) {
      const float sum = std::inner_product(taps.begin(), taps.end(), line.begin() + token,
                                           bias.empty() ? 0 : bias[channel]);
      y[tokens.at(row, token)] = has_silu ? sum / (1 + std::exp(-sum)) : sum;
    }
    if (convolution == Convolution::new_state_from_x_alone)
      std::fill_n(line.begin(), kept.length, 0);
    for (int64_t i = 0; i < kept.length; ++i) state[kept.at(row, i)] = line[tokens.length + i];
  }
  store(call.output(0), y);
  store(call.output(1), state);
}

}  // namespace

void add_scans(Kernels& kernels) {
  const auto add_cumsum = [&](const char* name, Cumsum chosen) {
    add_in_f32(kernels, name, "cumsum", variant(cumsum, chosen));
  };
  add_cumsum("correct.in_order", Cumsum::in_order);
  add_cumsum("correct.by_doubling", Cumsum::by_doubling);
  add_cumsum("parameters.inclusive_in_reverse", Cumsum::inclusive_in_reverse);
  add_cumsum("carry.of_one_block", Cumsum::carry_of_one_block);

  for (const auto& [op, kernel] :
       {std::pair{"gated_delta", &gated_delta}, {"ssm_scan", &ssm_scan}}) {
    add_in_f32(kernels, "correct.by_tokens", op, variant(kernel, Scan::right));
    add_in_f32(kernels, "state.dropped", op, variant(kernel, Scan::drops_initial_state));
    add_in_f32(kernels, "carry.lost_after_64", op, variant(kernel, Scan::resets_after_64_tokens));
    add_in_f32(kernels, "arithmetic.state_in_bf16", op, variant(kernel, Scan::state_in_bf16));
    add_in_f32(kernels, "parameters.other_sharing", op, variant(kernel, Scan::other_sharing));
  }
  add_in_f32(kernels, "state.recalled_before_decay", "gated_delta",
             variant(gated_delta, Scan::recalls_before_decay));
  add_in_f32(kernels, "arithmetic.softplus_overflows", "ssm_scan",
             variant(ssm_scan, Scan::softplus_overflows));

  const auto add_convolution = [&](const char* name, Convolution chosen) {
    add_in_f32(kernels, name, "causal_conv1d", variant(causal_conv1d, chosen));
  };
  add_convolution("correct.by_channels", Convolution::right);
  add_convolution("state.dropped", Convolution::drops_initial_state);
  add_convolution("state.from_x_alone", Convolution::new_state_from_x_alone);
}

}  // namespace score::language
