// causal_conv1d, gated_delta and ssm_scan.
#include <algorithm>
#include <tuple>
#include <utility>

#include "opencl/common/divisor.h"
#include "opencl/common/held.h"
#include "opencl/common/items.h"
#include "opencl/common/lines.h"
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

// A kernel of held_state.cl, for so many lines of the state. `inputs` names their macros.
template <typename... Arguments>
Run prepare_held(const Call& call, Program program, const std::array<const char*, 6>& inputs,
                 int64_t lines, int64_t size, Arguments... arguments) {
  constexpr int64_t enough_states = 8192;
  constexpr int64_t most_quads = 8;
  constexpr int64_t largest_team = 32;
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), float_dtypes);
  for (int i = 0; i < call.output_count(); ++i) require_dtype(call.output(i), float_dtypes);
  require(device_of(call).gpu, "made for GPUs; ASSAY_OPENCL_FORM=gpu runs it on any device");
  require(lines * size >= enough_states && call.output().size() > 0,
          "too small to repay a program of its own");
  Split split = split_for_any_dtype(call);
  require(size % split.lanes == 0, "the state's lines are not whole vectors");
  // Small groups, as there are few to share among the cores.
  split.group = std::min(split.group, 64);
  const int64_t quads = size / split.lanes;
  const int64_t filling =
      std::clamp<int64_t>(8 * lines * quads / items_to_fill(call), 1, most_quads / 2);
  const int64_t team =
      std::min<int64_t>({power_of_two_from(divide_up(quads, vectors_per_item(call, filling))),
                         largest_team, split.group});
  require(quads <= most_quads * team, "a line of the state is too long to hold");

  program.defines.insert(program.defines.end(),
                         {{"TEAM", team},
                          {"SIZE", size},
                          {"QUADS", divide_up(quads, team)},
                          {"Y_STORAGE", storage_of(call.output(0).dtype())},
                          {"NEW_STATE_STORAGE", storage_of(call.output(1).dtype())}});
  for (int i = 0; i < std::ssize(inputs); ++i) {
    program.defines.push_back(
        {std::string(inputs[i]) + "_STORAGE", std::get<int32_t>(input_of(call, i))});
  }
  const Kernel kernel = split.kernel(call, program, std::string(call.op()) + "_held");
  return [=](const Call& each) {
    const auto input = [&](int i) { return std::get<Address>(input_of(each, i)); };
    kernel(each, kernel.grid_for(lines * team), lines, arguments..., input(0), input(1), input(2),
           input(3), input(4), input(5), each.output(0), each.output(1));
  };
}

Run prepare_held_gated_delta(const Call& call) {
  const Tensor q = call.input(0);
  const Tensor k = call.input(1);
  const Tensor v = call.input(2);
  require(q.dim(2) <= v.dim(2), "several queries share a state");
  const bool has_decay_per_row = call.input_count() > 3 && call.input(3).rank() == 4;
  return prepare_held(call, {"scan/held_gated_delta.cl", {{"DECAY_PER_ROW", has_decay_per_row}}},
                      {"Q", "K", "V", "DECAY", "BETA", "STATE"}, v.dim(0) * v.dim(2) * v.dim(3),
                      k.dim(3), narrowed(v.dim(1)), narrowed(q.dim(2)), narrowed(k.dim(2)),
                      narrowed(v.dim(2)), narrowed(v.dim(3)), real_parameter(call, "scale"),
                      call.word("rule") == "delta", call.word("sharing") == "tiled");
}

Run prepare_held_ssm_scan(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor b = call.input(3);
  return prepare_held(call,
                      {"scan/held_ssm_scan.cl", {{"RATE_PER_STATE", call.input(2).rank() == 2}}},
                      {"X", "DT", "A", "B", "C", "STATE"}, x.dim(0) * x.dim(2) * x.dim(3), b.dim(3),
                      narrowed(x.dim(1)), narrowed(x.dim(2)), narrowed(x.dim(3)),
                      narrowed(b.dim(2)), call.flag("softplus"));
}

}  // namespace

void add_stateful_layers(plugin::Plugin& plugin) {
  add_untuned(plugin, "causal_conv1d", "quads", float_dtypes, 0, prepare_causal_conv);
  add_untuned(plugin, "gated_delta", "columns", float_dtypes, 0, prepare_gated_delta);
  add_untuned(plugin, "ssm_scan", "channels", float_dtypes, 0, prepare_ssm_scan);
  add_held_kernel(plugin, "gated_delta", 0, prepare_held_gated_delta);
  add_held_kernel(plugin, "ssm_scan", 0, prepare_held_ssm_scan);
}

}  // namespace assay::opencl
