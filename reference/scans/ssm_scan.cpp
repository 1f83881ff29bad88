// The selective scan of Mamba 1 and 2. docs/scans.md derives its bound.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/scans/recurrence.h"

namespace assay {
namespace {

enum Operand : uint8_t { x_input, dt_input, a_input, b_input, c_input, state_input };

// A chunked kernel takes a decay as exp(G[t] - G[s]), where G sums its chunk's logarithms.
constexpr int64_t longest_chunk = 256;
// Of both sums in a tree of that size, and of a change of base, in u times the sum.
constexpr double tree_error = 2 * (8 + 1);

void resolve_ssm_scan(Signature& signature) {
  const TensorType& x = signature.inputs[x_input];
  const TensorType& a = signature.inputs[a_input];
  const TensorType& b = signature.inputs[b_input];
  require_dtype(x, "x", float_dtypes);
  require_rank(x, "x", 4);
  require_dtype(b, "b", {x.dtype});
  require_rank(b, "b", 4);
  const int64_t heads = x.shape[2];
  const int64_t groups = b.shape[2];
  const int64_t states = b.shape[3];
  if (heads < 1 || groups < 1 || states < 1) refuse("heads, groups and N must each be at least 1");
  if (heads % groups != 0)
    refuse("x's {} heads are not a multiple of b's {} groups", heads, groups);
  require_shape(b, "b", {x.shape[0], x.shape[1], groups, states});
  require_dtype(signature.inputs[c_input], "c", {x.dtype});
  require_shape(signature.inputs[c_input], "c", b.shape);
  require_own_or_f32(signature.inputs[dt_input], "dt", x.dtype);
  require_shape(signature.inputs[dt_input], "dt", {x.shape[0], x.shape[1], heads});
  require_own_or_f32(a, "a", x.dtype);
  require_shape(a, "a", a.rank() < 2 ? Shape{heads} : Shape{heads, states});
  const Shape state{x.shape[0], heads, x.shape[3], states};
  signature.outputs = {x, resolve_state(signature, state_input, state)};
}

// Steps from 1/2000 to 2. Under `outliers` a few are so long that they wipe the state, and that a
// plain softplus overflows.
void draw_steps(Tensor& dt, const Signature& signature, Fill fill, Random& random) {
  const bool is_logarithm = signature.params.flag("softplus");
  for_each_decay_rate(dt.shape(), random, [&](int64_t index, double rate) {
    // Near enough to the logarithm, without libm.
    int exponent = 0;
    const double fraction = std::frexp(rate, &exponent);
    double step = is_logarithm ? 0.7 * (exponent + 2 * fraction - 2) + rate / 2 : rate;
    if (fill == Fill::outliers && random.one_in(50)) step = random.real(4, 100);
    dt.set_real(index, step);
  });
}

void draw_rates(Tensor& a, const Signature&, Fill, Random& random) { refill(a, -2, -0.25, random); }

Estimate step_size(double dt, const Call& call) {
  if (!call.params.flag("softplus")) return {dt, 0};
  const double step = std::max(dt, 0.0) + std::log1p(std::exp(-std::abs(dt)));
  const double sigmoid = -std::expm1(-step);
  // The relative error of 1 + e^dt is the logarithm's absolute error.
  const double of_sum =
      add_error + sigmoid * (exp_error(dt) + excess_error(Function::exp, call.arithmetic));
  const double of_logarithm = (log_error + excess_error(Function::log, call.arithmetic)) * step;
  return {step, call.arithmetic.format.unit * (of_sum + of_logarithm)};
}

// One token's decay. Errors are relative.
struct Decay {
  double factor;
  double error;        // of each term that it multiplies, with that term's next addition
  double entry_error;  // of the token's own term, whenever it is read
};

// One element of the state: a sum of decayed terms.
struct Cell {
  double value = 0;
  double magnitude = 0;  // the sum of the terms' sizes
  double error = 0;
};

class SelectiveScan {
 public:
  SelectiveScan(const Call& call, int64_t batch, int64_t head)
      : call_(call),
        unit_(call.arithmetic.format.unit),
        head_(head),
        heads_(call.inputs[x_input].shape()[2]),
        width_(call.inputs[x_input].shape()[3]),
        states_(call.inputs[b_input].shape()[3]),
        cells_(width_ * states_) {
    const int64_t rate_count = call.inputs[a_input].size() / heads_;
    rates_ = reals_at(call.inputs[a_input], head * rate_count, rate_count);
    const Tensor* state = given_input(call, state_input);
    for (int64_t i = 0; state != nullptr && i < std::ssize(cells_); ++i) {
      const double value = state->real((batch * heads_ + head) * std::ssize(cells_) + i);
      cells_[i] = {.value = value, .magnitude = std::abs(value)};
      largest_term_ = std::max(largest_term_, std::abs(value));
    }
  }

  // `token` counts through the batch.
  void take(int64_t token, std::vector<Estimate>& y) {
    const int64_t groups = call_.inputs[b_input].shape()[2];
    const int64_t group = token * groups + head_ / (heads_ / groups);
    const std::vector<double> b = reals_at(call_.inputs[b_input], group * states_, states_);
    const std::vector<double> c = reals_at(call_.inputs[c_input], group * states_, states_);
    const int64_t row = token * heads_ + head_;
    const Estimate step = step_size(call_.inputs[dt_input].real(row), call_);
    const std::vector<Decay> decays = decays_over(step);
    ++terms_;
    Cell* cells = cells_.data();
    for (const double x : reals_at(call_.inputs[x_input], row * width_, width_)) {
      for (int64_t n = 0; n < states_; ++n) advance(cells[n], decays[n], x * b[n], step);
      y.push_back(read(cells, c));
      cells += states_;
    }
  }

  std::vector<Estimate> state() const {
    std::vector<Estimate> state;
    for (const Cell& cell : cells_) state.push_back({cell.value, cell.error + flushed()});
    return state;
  }

 private:
  std::vector<Decay> decays_over(const Estimate& step) {
    const double chunk_steps = recent_steps_.push(std::abs(step.value));
    const double of_exp = exp_error(0) + excess_error(Function::exp, call_.arithmetic);
    std::vector<Decay> decays;
    for (const double rate : rates_) {
      const double logarithm = rate * step.value;
      const double chunk_sum = std::abs(rate) * chunk_steps;
      // In order, G is rounded at each token. In a tree its error is in proportion to its size,
      // which is that at a term's entry and the term's own decay.
      const double of_sums = chunk_sum + tree_error * std::abs(logarithm);
      const double roundings = of_exp + of_sums + multiply_error + add_error;
      decays.push_back({.factor = std::exp(logarithm),
                        .error = std::abs(rate) * step.bound + unit_ * roundings,
                        .entry_error = unit_ * tree_error * chunk_sum});
    }
    decays.resize(states_, Decay(decays.back()));
    return decays;
  }

  void advance(Cell& cell, const Decay& decay, double input, const Estimate& step) {
    // Two products and an addition; and in a chunk, an exponential and its product.
    constexpr double term_roundings = 4 + 2 * ulp::exp;
    const double term = input * step.value;
    const double of_term = std::abs(input) * step.bound +
                           std::abs(term) * (unit_ * term_roundings + decay.entry_error);
    const double of_carried = decay.factor * (cell.error + cell.magnitude * decay.error);
    cell.value = decay.factor * cell.value + term;
    cell.magnitude = decay.factor * cell.magnitude + std::abs(term);
    cell.error = of_carried + of_term + 4 * call_.arithmetic.format.min_normal;
    if (rounds_state_) {
      cell.error += state_rounding(std::abs(cell.value) + cell.error, 1, call_.arithmetic);
    }
    largest_term_ = std::max(largest_term_, std::abs(term));
  }

  Estimate read(const Cell* cells, const std::vector<double>& c) const {
    const double of_sum = unit_ * static_cast<double>(states_ + 1);
    const double of_flushes = flushed();
    Estimate y{0, 2 * static_cast<double>(states_) * call_.arithmetic.format.min_normal};
    for (int64_t n = 0; n < states_; ++n) {
      y.value += c[n] * cells[n].value;
      y.bound += std::abs(c[n]) * (cells[n].error + of_sum * cells[n].magnitude + of_flushes);
    }
    return y;
  }

  // A tiny decay may be flushed, and its terms with it.
  double flushed() const { return call_.arithmetic.format.min_normal * largest_term_ * terms_; }

  const Call& call_;
  double unit_;
  bool rounds_state_ = call_.arithmetic.shortcuts.rounds(RoundingPoint::state);
  int64_t head_;
  int64_t heads_;
  int64_t width_;
  int64_t states_;
  std::vector<Cell> cells_;
  std::vector<double> rates_;
  WindowSum recent_steps_{longest_chunk};
  double largest_term_ = 0;
  double terms_ = 1;  // of each cell
};

HeadResult scan_head(const Call& call, int64_t batch, int64_t head) {
  const int64_t tokens = call.inputs[x_input].shape()[1];
  SelectiveScan scan(call, batch, head);
  HeadResult result;
  for (int64_t token = 0; token < tokens; ++token) scan.take(batch * tokens + token, result.y);
  result.state = scan.state();
  return result;
}

Cost ssm_scan_cost(const Signature& signature) {
  const auto cell_steps = static_cast<double>(signature.inputs[x_input].size()) *
                          static_cast<double>(signature.inputs[b_input].shape[3]);
  // A chunked kernel decays the state only once a chunk.
  return {.flops = 5 * cell_steps, .bytes = tensor_bytes(signature), .avoidable_flops = cell_steps};
}

}  // namespace

void add_ssm_scan_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "ssm_scan",
      .summary = "The selective scan of Mamba. For each token of x[B, T, H, P], with "
                 "Δ = softplus(dt[B, T, H]): state[B, H, P, N] becomes exp(Δ·a)·state + Δ·x⊗b, and "
                 "y = state·c. a is [H], or [H, N] as in Mamba 1, where P is 1. Neighbouring heads "
                 "share b and c, which are [B, T, G, N]. Without a state it starts at 0.",
      .inputs = {{"x"},
                 {.name = "dt", .adjust = draw_steps},
                 {.name = "a", .constant = true, .adjust = draw_rates},
                 {"b"},
                 {"c"},
                 {.name = "state", .optional = true}},
      .params = {flag_param("softplus", true, "if false, dt is Δ itself")},
      .outputs = {{"y"}, {"state"}},
      .example = "ssm_scan f32:2x5x6x3 f32:2x5x6 f32:6 f32:2x5x1x7 f32:2x5x1x7 f32:2x6x3x7",
      .fills = {Fill::uniform, Fill::positive, Fill::outliers, Fill::sparse},
      .resolve = resolve_ssm_scan,
      .oracle = [](const Call& call) { return oracle_by_heads(call, scan_head); },
      .cost = ssm_scan_cost,
      .family = "scan",
      .bound = "An output is a sum of decayed terms. Each has a relative error that grows with "
               "every token that it passes, and fades with the term. That holds token by token, "
               "for an associative scan, and for chunks of up to 256 tokens.",
      .benchmarks = {"ssm_scan {dtype}:1x64x8x64 f32:1x64x8 f32:8 {dtype}:1x64x1x128 "
                     "{dtype}:1x64x1x128 f32:1x8x64x128",
                     "ssm_scan {dtype}:1x64x1536x1 f32:1x64x1536 f32:1536x16 {dtype}:1x64x1x16 "
                     "{dtype}:1x64x1x16 f32:1x1536x1x16"},
      .block_oracle = [](const Call& call) { return blocks_by_heads(call, scan_head); },
      .draw = draw_ssm_scan,
      .contract_words = {.functions = {Function::exp, Function::log},
                         .rounding_points = {RoundingPoint::state}},
  });
}

}  // namespace assay
