#include <assay/rounding.h>
#include <assay/schema.h>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/elementwise/activations.h"
#include "reference/families.h"
#include "reference/scans/recurrence.h"

namespace assay {
namespace {

enum Operand : uint8_t { x_input, w_input, bias_input, state_input };

void resolve_causal_conv(Signature& signature) {
  const TensorType& x = signature.inputs[x_input];
  const TensorType& w = signature.inputs[w_input];
  require_dtype(x, "x", float_dtypes);
  require_rank(x, "x", 3);
  require_own_or_f32(w, "w", x.dtype);
  require_rank(w, "w", 2);
  const int64_t channels = x.shape[2];
  const int64_t taps = w.shape[1];
  if (taps < 1) refuse("w must have at least 1 tap");
  require_shape(w, "w", {channels, taps});
  if (const TensorType* bias = given_input(signature, bias_input)) {
    require_own_or_f32(*bias, "bias", x.dtype);
    require_shape(*bias, "bias", {channels});
  }
  signature.outputs = {x, resolve_state(signature, state_input, {x.shape[0], taps - 1, channels})};
}

class CausalConv {
 public:
  explicit CausalConv(const Call& call)
      : call_(call),
        tokens_(call.inputs[x_input].shape()[1]),
        channels_(call.inputs[x_input].shape()[2]),
        carried_(call.inputs[w_input].shape()[1] - 1),
        has_silu_(call.params.word("activation") == "silu") {}

  Bounded operator()(size_t output, int64_t index) const {
    const int64_t row = index / channels_;
    const int64_t channel = index % channels_;
    if (output == 1) return {joined(row / carried_, tokens_ + row % carried_, channel)};
    const Bounded sum = convolved(row / tokens_, row % tokens_, channel);
    return has_silu_ ? activated(sum) : sum;
  }

 private:
  // The state, and then x.
  double joined(int64_t batch, int64_t position, int64_t channel) const {
    if (position >= carried_) {
      const int64_t row = batch * tokens_ + position - carried_;
      return call_.inputs[x_input].real(row * channels_ + channel);
    }
    const Tensor* state = given_input(call_, state_input);
    return state ? state->real((batch * carried_ + position) * channels_ + channel) : 0;
  }

  Bounded convolved(int64_t batch, int64_t token, int64_t channel) const {
    Sum sum(call_.arithmetic);
    for (int64_t tap = 0; tap <= carried_; ++tap) {
      const double weight = call_.inputs[w_input].real(channel * (carried_ + 1) + tap);
      sum.add(weight * joined(batch, token + tap, channel));
    }
    const Tensor* bias = given_input(call_, bias_input);
    if (bias == nullptr) return with_rounding(sum.result(), sum.result());
    const Bounded products = sum.result();
    sum.add(bias->real(channel));
    const Bounded whole = with_rounding(sum.result(), products);
    return has_silu_ ? with_rounding(whole, whole) : whole;
  }

  Bounded with_rounding(const Bounded& result, const Bounded& part) const {
    return with_error(result, rounding_error(RoundingPoint::sum, part, call_.arithmetic));
  }

  Bounded activated(const Bounded& sum) const {
    constexpr double steepest_slope = 1.1;
    Bounded y = times_gate(sum.value, sigmoid_gate(sum.value, call_), call_);
    y.bound += steepest_slope * sum.bound;
    y.may_overflow = y.may_overflow || sum.may_overflow;
    return y;
  }

  Call call_;
  int64_t tokens_;
  int64_t channels_;
  int64_t carried_;
  bool has_silu_;
};

Cost causal_conv_cost(const Signature& signature) {
  const auto taps = static_cast<double>(signature.inputs[w_input].shape[1]);
  return cost_per_input(2 * taps)(signature);
}

}  // namespace

void add_causal_conv_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "causal_conv1d",
      .summary = "Convolves each channel of x[B, T, C] with its row of w[C, K], whose last tap is "
                 "on the token itself. state[B, K − 1, C] holds the tokens before x, or else they "
                 "are 0. The new state holds the last K − 1 tokens.",
      .inputs = {{"x"},
                 {.name = "w", .constant = true},
                 {.name = "bias", .optional = true, .constant = true},
                 {.name = "state", .optional = true}},
      .params = {word_param("activation", {"none", "silu"}, "applied after the bias")},
      .outputs = {{"y"}, {"state"}},
      .example = "causal_conv1d f32:2x5x7 f32:7x4 f32:7 f32:2x3x7",
      .fills = {Fill::uniform, Fill::exact, Fill::wide, Fill::special, Fill::sparse},
      .resolve = resolve_causal_conv,
      .oracle = [](const Call& call) { return CausalConv(call); },
      .cost = causal_conv_cost,
      .family = "scan",
      .bound = "K·u·Σ|terms|, with the bias as a term. Under silu, 1.1 times that and silu's own. "
               "The state is exact.",
      .benchmarks = {"causal_conv1d {dtype}:1x128x2048 {dtype}:2048x4 {dtype}:2048 "
                     "{dtype}:1x3x2048 activation=silu"},
      .draw = draw_causal_conv,
      .contract_words = {.functions = {Function::sigmoid, Function::exp, Function::divide,
                                       Function::tanh},
                         .rounding_points = {RoundingPoint::sum, RoundingPoint::gate}},
  });
}

}  // namespace assay
