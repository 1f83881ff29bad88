// rope, gated_activation, add_rms_norm and group_norm.
#include <algorithm>
#include <numbers>

#include "tests/score/language/language.h"

namespace score::language {
namespace {

enum class Rope : uint8_t {
  by_powers,
  by_running_product,
  adjacent_in_the_tail,
  frequencies_of_the_whole_head,
  first_batchs_positions,
  consecutive_positions,
  position_in_16_bits,
  frequencies_in_f16,
};

Floats frequencies_of(const Call& call, Rope rope) {
  const int64_t dims = call.integer("dims");
  const auto base = static_cast<float>(call.real("base"));
  const bool of_head = rope == Rope::frequencies_of_the_whole_head;
  const auto span = static_cast<float>(of_head ? call.input(0).dim(3) : dims);
  const Floats factors = optional_input(call, 2);
  Floats frequencies(dims / 2);
  float running = 1;
  for (int64_t i = 0; i < dims / 2; ++i) {
    const float power = std::pow(base, -2 * static_cast<float>(i) / span);
    frequencies[i] = rope == Rope::by_running_product ? running : power;
    running *= std::pow(base, -2 / span);
    if (!factors.empty()) frequencies[i] /= factors[i];
    if (rope == Rope::frequencies_in_f16) frequencies[i] = round_to_f16(frequencies[i]);
  }
  return frequencies;
}

float position_of(const Tensor& positions, int64_t batch, int64_t token, Rope rope) {
  const bool is_shared = positions.dim(0) == 1 || rope == Rope::first_batchs_positions;
  const int32_t* row = positions.data<int32_t>() + (is_shared ? 0 : batch * positions.dim(1));
  if (rope == Rope::consecutive_positions) return static_cast<float>(row[0] + token);
  if (rope == Rope::position_in_16_bits) return static_cast<int16_t>(row[token]);
  return static_cast<float>(row[token]);
}

void rope(const Call& call, Rope rope) {
  const Tensor tensor = call.input(0);
  const Floats frequencies = frequencies_of(call, rope);
  const int64_t pairs = std::ssize(frequencies);
  const auto gain = static_cast<float>(call.real("gain"));
  const auto position_scale = static_cast<float>(call.real("position_scale"));
  const bool in_halves = call.word("pairing") == "halves";
  const Floats x = load(tensor);
  Floats y = x;
  for (int64_t row = 0; row < tensor.size(0, 3); ++row) {
    const float position =
        position_of(call.input(1), row / tensor.size(1, 3), row % tensor.dim(2), rope);
    for (int64_t i = 0; i < pairs; ++i) {
      const bool slips = rope == Rope::adjacent_in_the_tail && pairs > 4 && i >= pairs / 4 * 4;
      const bool is_apart = in_halves && !slips;
      const int64_t a = row * tensor.dim(3) + (is_apart ? i : 2 * i);
      const int64_t b = a + (is_apart ? pairs : 1);
      const float angle = position * position_scale * frequencies[i];
      y[a] = gain * (x[a] * std::cos(angle) - x[b] * std::sin(angle));
      y[b] = gain * (x[a] * std::sin(angle) + x[b] * std::cos(angle));
    }
  }
  store(call.output(), y);
}

enum class Gate : uint8_t { right, tanh_for_erf, limits_gate_on_both_sides, shifts_first };

float activated(const Call& call, float x, Gate gate) {
  const std::string_view activation = call.word("activation");
  if (activation == "relu") return std::max(x, 0.0F);
  if (activation == "sigmoid") return 1 / (1 + std::exp(-x));
  if (activation == "silu") return x / (1 + std::exp(-static_cast<float>(call.real("alpha")) * x));
  if (activation == "gelu" && gate != Gate::tanh_for_erf) {
    return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
  }
  return x / 2 * (1 + std::tanh(0.7978845608F * x * (1 + 0.044715F * x * x)));
}

void gated_activation(const Call& call, Gate gate) {
  const auto limit = static_cast<float>(call.real("limit"));
  const auto shift = static_cast<float>(call.real("shift"));
  const Floats up = load(call.input(1));
  Floats y = load(call.input(0));
  for (size_t i = 0; i < y.size(); ++i) {
    float x = std::min(y[i], limit);
    if (gate == Gate::limits_gate_on_both_sides) x = std::max(x, -limit);
    const float factor = gate == Gate::shifts_first ? std::clamp(up[i] + shift, -limit, limit)
                                                    : std::clamp(up[i], -limit, limit) + shift;
    y[i] = activated(call, x, gate) * factor;
  }
  store(call.output(), y);
}

enum class Residual : uint8_t { right, squares_of_x, tail_of_sum_is_x };

void add_rms_norm(const Call& call, Residual fault) {
  const Tensor tensor = call.input(0);
  const int64_t length = tensor.size(static_cast<int>(call.integer("axis")), tensor.rank());
  const Floats x = load(tensor);
  const Floats gamma = load(call.input(2));
  Floats sum = load(call.input(1));
  std::ranges::transform(x, sum, sum.begin(), std::plus());
  Floats y(x.size());
  for (int64_t first = 0; first < std::ssize(x); first += length) {
    const float* row = fault == Residual::squares_of_x ? &x[first] : &sum[first];
    const float mean =
        std::inner_product(row, row + length, row, 0.0F) / static_cast<float>(length);
    const float factor = 1 / std::sqrt(mean + static_cast<float>(call.real("epsilon")));
    for (int64_t i = first; i < first + length; ++i) {
      y[i] = sum[i] * factor * gamma[broadcast_index(call.input(2), tensor, i)];
      const bool is_in_tail = length > 8 && i - first >= length / 8 * 8;
      if (fault == Residual::tail_of_sum_is_x && is_in_tail) sum[i] = x[i];
    }
  }
  store(call.output(0), y);
  store(call.output(1), sum);
}

enum class Groups : uint8_t { right, interleaved, one_pass };

void normalize(Floats& values, const Sizes& members, float epsilon, Groups groups) {
  const auto mean_of = [&](auto term) {
    float sum = 0;
    for (const int64_t at : members) sum += term(values[at]);
    return sum / static_cast<float>(members.size());
  };
  const float mean = mean_of([](float x) { return x; });
  const float variance = groups == Groups::one_pass
                             ? mean_of([](float x) { return x * x; }) - mean * mean
                             : mean_of([=](float x) { return (x - mean) * (x - mean); });
  for (const int64_t at : members) values[at] = (values[at] - mean) / std::sqrt(variance + epsilon);
}

void group_norm(const Call& call, Groups groups) {
  const Tensor x = call.input(0);
  const int64_t channels = x.dim(-1);
  const int64_t count = call.integer("groups");
  std::vector<Sizes> members(x.dim(0) * count);
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t channel = i % channels;
    const int64_t group =
        groups == Groups::interleaved ? channel % count : channel * count / channels;
    members[i / x.size(1, x.rank()) * count + group].push_back(i);
  }
  Floats y = load(x);
  for (const Sizes& group : members) {
    normalize(y, group, static_cast<float>(call.real("epsilon")), groups);
  }
  const Floats gamma = load(call.input(1));
  const Floats beta = load(call.input(2));
  for (int64_t i = 0; i < x.size(); ++i) y[i] = y[i] * gamma[i % channels] + beta[i % channels];
  store(call.output(), y);
}

}  // namespace

void add_layers(Kernels& kernels) {
  const auto add_rope = [&](const char* name, Rope chosen) {
    add_in_f32(kernels, name, "rope", variant(rope, chosen));
  };
  add_rope("correct.by_powers", Rope::by_powers);
  add_rope("correct.by_running_product", Rope::by_running_product);
  add_rope("pairs.adjacent_in_the_tail", Rope::adjacent_in_the_tail);
  add_rope("pairs.frequencies_of_the_whole_head", Rope::frequencies_of_the_whole_head);
  add_rope("positions.of_the_first_batch", Rope::first_batchs_positions);
  add_rope("positions.consecutive", Rope::consecutive_positions);
  add_rope("positions.in_16_bits", Rope::position_in_16_bits);
  add_rope("arithmetic.frequencies_in_f16", Rope::frequencies_in_f16);

  const auto add_gate = [&](const char* name, Gate gate) {
    add_in_f32(kernels, name, "gated_activation", variant(gated_activation, gate));
  };
  add_gate("correct.by_formulas", Gate::right);
  add_gate("parameters.tanh_for_erf", Gate::tanh_for_erf);
  add_gate("parameters.gate_limited_below", Gate::limits_gate_on_both_sides);
  add_gate("parameters.shift_before_limit", Gate::shifts_first);

  const auto add_residual = [&](const char* name, Residual fault) {
    add_in_f32(kernels, name, "add_rms_norm", variant(add_rms_norm, fault), f32);
  };
  add_residual("correct.fused", Residual::right);
  add_residual("residual.not_in_the_squares", Residual::squares_of_x);
  add_residual("residual.not_in_the_tail", Residual::tail_of_sum_is_x);

  const auto add_groups = [&](const char* name, Groups groups) {
    add_in_f32(kernels, name, "group_norm", variant(group_norm, groups));
  };
  add_groups("correct.two_passes", Groups::right);
  add_groups("parameters.interleaved_groups", Groups::interleaved);
  add_groups("arithmetic.one_pass", Groups::one_pass);
}

}  // namespace score::language
