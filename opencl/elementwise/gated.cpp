#include <algorithm>
#include <cmath>

#include "opencl/common/walk.h"
#include "opencl/elementwise/dense.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr std::array<std::string_view, 5> activations = {"silu", "gelu", "gelu_tanh", "relu",
                                                         "sigmoid"};

// Gating in gated.cl.
struct Gating {
  int32_t activation;
  float alpha;
  float limit;
  float shift;
};

Run prepare_gated(const Call& call) {
  const Tensor gate = call.input(0);
  const Tensor up = call.input(1);
  const Tensor y = call.output();
  require_dtype(gate, float_dtypes);
  require_dtype(up, plugin::dtypes(gate.dtype()));
  require_dtype(y, float_dtypes);
  const auto* activation = std::ranges::find(activations, call.word("activation"));
  require(activation != activations.end(), "the activation is not one that this kernel has");
  const Gating gating{.activation = static_cast<int32_t>(activation - activations.begin()),
                      .alpha = real_parameter(call, "alpha"),
                      .limit = real_parameter(call, "limit"),
                      .shift = real_parameter(call, "shift")};
  const bool is_plain = gating.alpha == 1 && gating.limit == INFINITY && gating.shift == 0;
  const DenseOp op = {is_plain ? DenseFamily::plainly_gated : DenseFamily::gated,
                      gating.activation,
                      {gating.alpha, gating.limit, gating.shift}};
  if (auto dense = prepare_dense(call, op, broadcast(y, {gate, up}))) return *dense;
  const Split split = with_streaming(call, split_for(call, {bytes_of(gate), bytes_of(y)}));
  return [gating, walk = Walk(call, split, broadcast(y, {gate, up})),
          kernel = split.kernel(call, {"elementwise/unary.cl"}, "apply_gated")](const Call& call) {
    walk(kernel, call, call.input(0), call.input(1), call.output(), format_of(call.input(0)),
         format_of(call.output()), gating);
  };
}

}  // namespace

void add_gated_activation(plugin::Plugin& plugin) {
  add_kernel(plugin, "gated_activation", "vectors", float_dtypes, ASSAY_STRIDED | ASSAY_IN_PLACE,
             prepare_gated);
}

}  // namespace assay::opencl
