// causal_conv1d, gated_delta and ssm_scan.
#include <tuple>
#include <utility>

#include "opencl/common/items.h"
#include "opencl/kernels.h"
#include "opencl/scan/program.h"

namespace assay::opencl {
namespace {

// The arguments for FLOATS_IN or FLOATS_OUT in state.cl.
using Floats = std::tuple<Address, int32_t>;

Floats floats_of(const Tensor& tensor) { return {tensor, storage_of(tensor.dtype())}; }

// An input before a later one is left out by the shape 0.
Floats input_of(const Call& call, int input) {
  constexpr int32_t absent = -1;
  const bool is_given = input < call.input_count() && call.input(input).size() > 0;
  return is_given ? floats_of(call.input(input)) : Floats{Address(), absent};
}

// The kernel takes `arguments`, and then all of the op's inputs and both of its outputs.
template <int Inputs, typename... Arguments>
Run prepare_layer(const Call& call, const std::string& name, int64_t items,
                  Arguments... arguments) {
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), float_dtypes);
  for (int i = 0; i < call.output_count(); ++i) require_dtype(call.output(i), float_dtypes);
  return [=, kernel = ItemKernel(call, scan_program, name)](const Call& each) {
    const auto tensors = [&]<int... Input>(std::integer_sequence<int, Input...>) {
      return std::tuple_cat(input_of(each, Input)..., floats_of(each.output(0)),
                            floats_of(each.output(1)));
    }(std::make_integer_sequence<int, Inputs>());
    std::apply([&](const auto&... all) { kernel(each, items, arguments..., all...); }, tensors);
  };
}

// Room for so many floats of each work-item, in whole vectors.
Buffer state_workspace(const Call& call, int64_t items, int64_t floats) {
  return {call, items * round_up(floats, 4) * sizeof(float)};
}

Run prepare_causal_conv(const Call& call) {
  const Tensor x = call.input(0);
  const int64_t taps = call.input(1).dim(1);
  const int64_t items = x.dim(0) * (x.dim(1) + taps - 1) * divide_up(x.dim(2), 4);
  return prepare_layer<4>(call, "causal_conv", items, x.dim(1), x.dim(2), taps,
                          call.word("activation") == "silu");
}

Run prepare_gated_delta(const Call& call) {
  const Tensor k = call.input(1);
  const Tensor v = call.input(2);
  const int64_t items = v.dim(0) * v.dim(2) * v.dim(3);
  const bool has_decay_per_row = call.input_count() > 3 && call.input(3).rank() == 4;
  return prepare_layer<6>(call, "gated_delta", items, v.dim(1), call.input(0).dim(2), k.dim(2),
                          v.dim(2), k.dim(3), v.dim(3), real_parameter(call, "scale"),
                          call.word("rule") == "delta", call.word("sharing") == "tiled",
                          has_decay_per_row, state_workspace(call, items, k.dim(3)));
}

Run prepare_ssm_scan(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor b = call.input(3);
  const int64_t items = x.dim(0) * x.dim(2) * x.dim(3);
  const bool has_rate_per_state = call.input(2).rank() == 2;
  return prepare_layer<6>(call, "ssm_scan", items, x.dim(1), x.dim(2), x.dim(3), b.dim(2), b.dim(3),
                          call.flag("softplus"), has_rate_per_state,
                          state_workspace(call, items, b.dim(3)));
}

}  // namespace

void add_stateful_layers(plugin::Plugin& plugin) {
  add_untuned(plugin, "causal_conv1d", "quads", float_dtypes, 0, prepare_causal_conv);
  add_untuned(plugin, "gated_delta", "columns", float_dtypes, 0, prepare_gated_delta);
  add_untuned(plugin, "ssm_scan", "channels", float_dtypes, 0, prepare_ssm_scan);
}

}  // namespace assay::opencl
