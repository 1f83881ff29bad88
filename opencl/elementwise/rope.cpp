#include <algorithm>
#include <cmath>

#include "opencl/common/divisor.h"
#include "opencl/common/lines.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr uint64_t position_dtypes = plugin::dtypes(ASSAY_S32, ASSAY_S64);

// What a GPU's work-item loads before it turns any.
constexpr int64_t heads_at_once = 4;

// Rope in rope.cl.
struct Rope {
  Divisor vectors, tokens, head_groups;
  int64_t items;
  int64_t heads, heads_in_group, head_size;
  int64_t pairs;
  int64_t batch_stride;
  int32_t adjacent;
  Format x_format, y_format;
};

// `of_tokens` is the tensor that starts with [B, T] or [1, T].
Rope plan(const Call& call, const Split& split, int64_t pairs, const Tensor& of_tokens) {
  const Tensor x = call.input(0);
  require_dtype(x, float_dtypes);
  require_dtype(call.output(), float_dtypes);
  const int64_t heads = x.dim(1);
  const int64_t vectors =
      divide_up(pairs, split.lanes) + divide_up(x.dim(3) - 2 * pairs, split.lanes);
  const int64_t items_of_a_head = x.dim(0) * x.dim(2) * vectors;
  // Heads share their angles as far as that leaves the device enough work-items.
  const int64_t most_sharing = split.gpu ? 2 * heads_at_once : 32;
  const int64_t sharing =
      std::clamp<int64_t>(4 * items_of_a_head * heads / items_to_fill(call), 1, most_sharing);
  const int64_t head_groups = divide_up(heads, sharing);
  return {.vectors = Divisor(vectors),
          .tokens = Divisor(x.dim(2)),
          .head_groups = Divisor(head_groups),
          .items = items_of_a_head * head_groups,
          .heads = heads,
          .heads_in_group = sharing,
          .head_size = x.dim(3),
          .pairs = pairs,
          .batch_stride = of_tokens.dim(0) == 1 ? 0 : x.dim(2),
          .adjacent = call.word("pairing") == "adjacent",
          .x_format = format_of(x),
          .y_format = format_of(call.output())};
}

// Small cases share one program.
Kernel rope_kernel(const Call& call, const Split& split, const Rope& rope,
                   const std::string& name) {
  constexpr int64_t repays_a_program = 2048;
  const bool is_own = split.gpu && call.output().size() >= repays_a_program;
  Program program = {"elementwise/rope.cl",
                     {{"HEADS", is_own ? std::min(heads_at_once, rope.heads_in_group) : 1},
                      {"COMPUTES", !is_own || name == "rope_computed"},
                      {"LOOKS_UP", !is_own || name == "rope_given"}}};
  if (is_own) {
    program.defines.insert(program.defines.end(), {{"ADJACENT", rope.adjacent},
                                                   {"X_STORAGE", rope.x_format.storage},
                                                   {"Y_STORAGE", rope.y_format.storage}});
  }
  return split.kernel(call, program, name);
}

// They follow from the parameters alone.
Buffer upload_frequencies(const Call& call, int64_t pairs) {
  std::vector<float> frequencies;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const double exponent = -static_cast<double>(pair) / static_cast<double>(pairs);
    frequencies.push_back(
        static_cast<float>(call.real("position_scale") * std::pow(call.real("base"), exponent)));
  }
  return frequencies.empty() ? Buffer() : Buffer(call, frequencies);
}

// An input that is left out is never read, so the last one can stand in for it.
Tensor last_input(const Call& call) { return call.input(call.input_count() - 1); }

Run prepare_computed(const Call& call) {
  const bool has_factors = call.input_count() > 2;
  require_dtype(call.input(1), position_dtypes);
  if (has_factors) require_dtype(call.input(2), plugin::dtypes(ASSAY_F32));
  const Split split = split_for_any_dtype(call);
  const Rope rope = plan(call, split, call.integer("dims") / 2, call.input(1));
  return [rope, has_factors, frequencies = upload_frequencies(call, rope.pairs),
          gain = real_parameter(call, "gain"),
          kernel = rope_kernel(call, split, rope, "rope_computed")](const Call& call) {
    kernel(call, grid_of_items(rope.items), rope, call.input(0), call.output(), call.input(1),
           format_of(call.input(1)), Address(frequencies), last_input(call), has_factors, gain);
  };
}

Run prepare_given(const Call& call) {
  const bool has_positions = call.input_count() > 3;
  require_dtype(call.input(1), float_dtypes);
  require_dtype(call.input(2), float_dtypes);
  if (has_positions) require_dtype(call.input(3), position_dtypes);
  const Split split = split_for_any_dtype(call);
  const Rope rope = plan(call, split, call.input(1).dim(-1), last_input(call));
  const int64_t rows = has_positions ? call.input(1).dim(0) : 0;
  return [rope, rows, kernel = rope_kernel(call, split, rope, "rope_given")](const Call& call) {
    kernel(call, grid_of_items(rope.items), rope, call.input(0), call.output(), last_input(call),
           format_of(last_input(call)), call.input(1), call.input(2), format_of(call.input(1)),
           format_of(call.input(2)), rows);
  };
}

}  // namespace

void add_rope(plugin::Plugin& plugin) {
  add_kernel(plugin, "rope", "vectors", float_dtypes, ASSAY_IN_PLACE, prepare_computed);
  add_kernel(plugin, "rope_table", "vectors", float_dtypes, ASSAY_IN_PLACE, prepare_given);
}

}  // namespace assay::opencl
