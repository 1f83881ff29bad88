// Reductions, arg_min and arg_max. Each pass removes one run of adjacent axes, or shortens it.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/reduction/pass.h"

namespace assay::opencl {
namespace {

struct Step {
  PassLaunch launch;
  Buffer totals;  // of every step but the last
};

// Adjacent axes that are all reduced or all kept.
struct Stretch {
  int64_t size;
  bool reduced;
};

std::vector<Stretch> stretches_of(const Tensor& x, std::span<const int64_t> axes) {
  std::vector<Stretch> stretches;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) continue;
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (stretches.empty() || stretches.back().reduced != reduced) stretches.push_back({1, reduced});
    stretches.back().size *= x.dim(axis);
  }
  return stretches;
}

// The longest leaves the least for later passes, and an empty one leaves nothing to read.
size_t next_to_reduce(const std::vector<Stretch>& stretches) {
  const auto worth = [](const Stretch& stretch) {
    return !stretch.reduced ? 0 : stretch.size == 0 ? INT64_MAX : stretch.size;
  };
  return std::max_element(stretches.begin(), stretches.end(),
                          [&](const auto& a, const auto& b) { return worth(a) < worth(b); }) -
         stretches.begin();
}

// `pass` says what the whole reduction does, as if in one pass.
Run prepare_passes(const Call& call, Merged merged, std::span<const int64_t> axes, Pass pass) {
  if (call.output().size() == 0) return [](const Call&) {};
  const Format totals{merged == Merged::reals ? ASSAY_F32 : ASSAY_S64, 0, 1, 1};
  const auto is_reduced = [](const Stretch& stretch) { return stretch.reduced; };
  std::vector<Stretch> stretches = stretches_of(call.input(0), axes);
  if (std::none_of(stretches.begin(), stretches.end(), is_reduced)) {
    stretches.insert(stretches.begin(), {1, true});
  }

  std::vector<Step> steps;
  for (bool last = false, cut = false; !last;) {
    const size_t chosen = next_to_reduce(stretches);
    Lines lines{1, stretches[chosen].size, 1};
    for (size_t i = 0; i < stretches.size(); ++i) {
      if (i != chosen) (i < chosen ? lines.outer : lines.inner) *= stretches[i].size;
    }
    const bool empty = lines.outer * lines.inner == 0;
    const int64_t parts = empty || cut ? 1 : totals_of_a_line(call, merged, lines);
    lines.part_length = divide_up(lines.length, parts);
    cut = lines.parts() > 1;
    stretches[chosen] = {lines.parts(), cut};
    last = std::none_of(stretches.begin(), stretches.end(), is_reduced);
    if (empty) continue;
    Pass own = pass;
    Step step;
    if (!last) {
      own.to = totals;
      own.to_totals = 1;
      own.divisor = -1;
      step.totals =
          Buffer(call, lines.outer * lines.parts() * lines.inner * bytes_of_total(merged));
    }
    step.launch = plan_pass(call, merged, lines, own);
    steps.push_back(step);
    pass.from_totals = 1;
  }
  return [steps](const Call& call) {
    Address from = call.input(0);
    for (const Step& step : steps) {
      const Address to = &step == &steps.back() ? call.output() : Address(step.totals);
      step.launch(call, from, to);
      from = to;
    }
  };
}

Run prepare_reduce(const Call& call, Merge op) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const bool integers = x.dtype() == ASSAY_S32;
  require_dtype(x, real_dtypes | s32_dtype);
  require_dtype(y, integers ? s32_dtype : float_dtypes | quantized_dtypes);
  const bool averages = call.op() == "reduce_mean" && y.size() > 0;
  return prepare_passes(call, integers ? Merged::integers : Merged::reals, call.integers("axes"),
                        {.from = format_of(x),
                         .to = format_of(y),
                         .divisor = averages ? x.size() / y.size() : -1,
                         .op = op,
                         .squares = call.op() == "reduce_sum_square"});
}

Run prepare_position(const Call& call) {
  require_dtype(call.input(0), real_dtypes | s32_dtype);
  require_dtype(call.output(), s32_dtype);
  return prepare_passes(call, Merged::positions, call.integers("axis"),
                        {.from = format_of(call.input(0)),
                         .to = format_of(call.output()),
                         .op = Merge::greatest,
                         .rank_flip = call.op() == "arg_min" ? -1 : 0,
                         .position_flip = call.flag("last") ? 0 : -1});
}

}  // namespace

void add_reductions(plugin::Plugin& plugin) {
  const std::pair<const char*, Merge> reductions[] = {
      {"reduce_sum", Merge::sum},   {"reduce_sum_square", Merge::sum},
      {"reduce_mean", Merge::sum},  {"reduce_prod", Merge::product},
      {"reduce_min", Merge::least}, {"reduce_max", Merge::greatest}};
  for (const auto& reduction : reductions) {
    add_kernel(plugin, reduction.first, "teams", real_dtypes | s32_dtype, 0,
               [op = reduction.second](const Call& call) { return prepare_reduce(call, op); });
  }
  for (const char* op : {"arg_min", "arg_max"}) {
    add_kernel(plugin, op, "teams", real_dtypes | s32_dtype, 0, prepare_position);
  }
}

}  // namespace assay::opencl
