#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "framework/op/block.h"
#include "framework/support/parts.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/quantized/coded_inputs.h"
#include "reference/quantized/coded_product.h"

namespace assay {
namespace {

void resolve(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const TensorType& w = signature.inputs[1];
  const TensorType& experts = signature.inputs[2];
  require_dtype(x, "x", float_dtypes);
  require_dtype(w, "w", any_float_dtypes + block_dtypes);
  require_dtype(experts, "experts", {DType::s32});
  require_rank(w, "w", 3);
  require_rank(experts, "experts", 2);
  if (w.shape[0] == 0) refuse("w is {}; it needs an expert", shape_text(w.shape));
  const int64_t tokens = experts.shape[0];
  const int64_t slots = experts.shape[1];
  const int64_t depth = w.shape[2];
  require_shape(x, "x", x.rank() == 3 ? Shape{tokens, slots, depth} : Shape{tokens, depth});
  signature.outputs = {{x.dtype, {tokens, slots, w.shape[1]}}};
}

// A route is one slot of one token, and so a row of the output.
class Routes {
 public:
  explicit Routes(const Call& call)
      : call_(call), weights_(weights_of(call.inputs[1])), finish_(call, nullptr) {}

  int64_t count() const { return call_.inputs[2].size(); }
  int64_t channels() const { return call_.inputs[1].shape()[1]; }

  // Sets these rows of so many channels. Routes to one expert share the decoding of its weights.
  void compute(Range routes, Range channels, std::span<Bounded> elements) const {
    std::map<int64_t, std::vector<int64_t>> by_expert;
    for (int64_t route = routes.first; route < routes.first + routes.count; ++route) {
      by_expert[call_.inputs[2].integer(route)].push_back(route);
    }
    std::ranges::fill(elements, Bounded{.ignored = true});
    for (const auto& [expert, own] : by_expert) {
      if (expert < 0 || expert >= call_.inputs[1].shape()[0]) continue;
      const ActivationRows x = rows_of(own);
      const Range lines{expert * this->channels() + channels.first, channels.count};
      const CodedSums sums(x, weights_, lines, call_.arithmetic);
      for (int64_t row = 0; row < x.count(); ++row) {
        Bounded* const results = &elements[(own[row] - routes.first) * channels.count];
        for (int64_t column = 0; column < channels.count; ++column) {
          results[column] = sums.at(row, column, finish_, channels.first + column);
        }
      }
    }
  }

 private:
  ActivationRows rows_of(std::vector<int64_t> routes) const {
    const Tensor& x = call_.inputs[0];
    if (x.type().rank() == 2) {
      for (int64_t& route : routes) route /= call_.inputs[2].shape()[1];
    }
    return {x, std::move(routes), call_.arithmetic.shortcuts.activations};
  }

  Call call_;
  CodedWeights weights_;
  Epilogue finish_;
};

Oracle oracle(const Call& call) {
  return [routes = Routes(call), first = int64_t{0}, kept = std::vector<Bounded>()](
             size_t, int64_t index) mutable {
    constexpr int64_t width = 8;
    if (index < first || index >= first + std::ssize(kept)) {
      const int64_t channel = index % routes.channels();
      first = index;
      kept.resize(std::min(width, routes.channels() - channel));
      routes.compute({index / routes.channels(), 1}, {channel, std::ssize(kept)}, kept);
    }
    return kept[index - first];
  };
}

BlockOracle blocks(const Call& call) {
  static constexpr int64_t height = 4096;
  static constexpr int64_t width = 96;
  const Routes routes(call);
  const int64_t across = parts_of(routes.channels(), width);
  const auto compute = [=](int64_t number, Block& block) {
    const int64_t top = number / across * height;
    const int64_t left = number % across * width;
    place(block, {.first = top * routes.channels() + left,
                  .rows = std::min(height, routes.count() - top),
                  .length = std::min(width, routes.channels() - left),
                  .stride = routes.channels()});
    block.elements.resize(block.rows * block.length);
    routes.compute({top, block.rows}, {left, block.length}, block.elements);
  };
  return {parts_of(routes.count(), height) * across, compute};
}

// A token's experts differ, as a router's do, for as long as there are enough. Under some fills
// tokens crowd on a few experts, and leave others with none.
void draw_experts(Tensor& experts, const Signature& signature, Fill fill, Random& random) {
  const int64_t slots = experts.shape()[1];
  const int64_t count = signature.inputs[1].shape[0];
  std::vector<int64_t> order(count);
  std::iota(order.rbegin(), order.rend(), 0);
  const bool is_crowded = fill == Fill::dominant || fill == Fill::sparse || fill == Fill::positive;
  const int64_t candidates = is_crowded ? std::min(count, slots + 1) : count;
  for (int64_t route = 0; route < experts.size(); ++route) {
    const int64_t taken = route % slots % candidates;
    std::swap(order[taken], order[random.integer(taken, candidates - 1)]);
    experts.set_integer(route, order[taken]);
  }
}

Sums sums(const Signature& signature) {
  Sums sums = coded_sums(signature);
  sums.fill = [signature, fill_x = sums.fill](std::span<Tensor> inputs, const Turn& turn) {
    fill_x(inputs, turn);
    Random random(turn.seed);
    draw_experts(inputs[2], signature, Fill::uniform, random);
  };
  return sums;
}

// An expert that no token goes to is not read. Benchmarks draw the routes at random.
Cost cost(const Signature& signature) {
  const TensorType& w = signature.inputs[1];
  const Shape& routes = signature.inputs[2].shape;
  const double passed_over =
      std::max(0.0, 1 - static_cast<double>(routes[1]) / static_cast<double>(w.shape[0]));
  const double unread = std::pow(passed_over, routes[0]) * static_cast<double>(w.byte_size());
  const auto outputs = static_cast<double>(signature.outputs[0].size());
  return {.flops = 2 * outputs * static_cast<double>(w.shape[2]),
          .bytes = tensor_bytes(signature) - std::round(unread),
          .suits_matrix_units = true};
}

void draw_expert_matmul(Draw& draw) {
  const int64_t experts = usual_or_any(draw, "experts", {8, 4, 2, 16, 32, 1}, 40);
  const int64_t slots = std::min(usual_or_any(draw, "slots", {2, 1, 4, 8}, 8), experts);
  const int64_t tokens = draw_product_rows(draw);
  const int64_t depth = draw.block_of(1) * draw.size("depth");
  const Shape x =
      draw.one_in("a row for each slot", 3) ? Shape{tokens, slots, depth} : Shape{tokens, depth};
  draw.outline.inputs = {x, {experts, draw.size("columns"), depth}, {tokens, slots}};
  draw.outline.oracle_effort = coded_oracle_effort;
}

}  // namespace

void add_expert_matmul_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "expert_matmul",
      .summary = "y[t, s] is x[t] by the transpose of w[experts[t, s]], for w[E, N, K] and "
                 "experts[T, S]. x is [T, K], or [T, S, K] with a row for each slot. The row of an "
                 "index outside [0, E) is not compared.",
      .inputs = {{.name = "x", .adjust = adjust_activations},
                 {.name = "w", .constant = true, .other_dtypes = any_float_dtypes + block_dtypes},
                 {.name = "experts", .adjust = draw_experts}},
      .example = "expert_matmul f32:5x32 f32:4x9x32 s32:5x2",
      .fills = dot_product_fills(),
      .resolve = resolve,
      .oracle = oracle,
      .cost = cost,
      .family = "quantized_products",
      .bound = "That of fully_connected.",
      .benchmarks = {"expert_matmul {dtype}:16x512 q4_0:8x512x512 s32:16x2"},
      .block_oracle = blocks,
      .draw = draw_expert_matmul,
      .contract_words = coded_product_words(),
      .sums = sums,
  });
}

}  // namespace assay
