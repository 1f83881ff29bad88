// Reductions, arg_min and arg_max. Each pass removes one run of adjacent axes, or shortens it.
#include <algorithm>

#include "opencl/common/lines.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// These three mirror reduce.cl.
enum class Kind { reals, integers, positions };
enum Merge : int32_t { sum, product, least, greatest };
struct Pass {
  Format from;
  Format to;
  int64_t divisor = -1;
  Merge op;
  int32_t from_totals = 0;
  int32_t to_totals = 0;
  int32_t squares = 0;
  int32_t rank_flip = 0;
  int32_t position_flip = 0;
};

// The columns that a CPU's work-item takes together.
constexpr int64_t strip = 8192;

struct Step {
  Kernel kernel;
  Grid grid;
  Lines lines;
  Pass pass;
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

Step plan_step(const Call& call, Kind kind, bool from_totals, Lines lines, bool in_parts) {
  // On a GPU, totals go faster in short vectors. A CPU's program for the tensor serves as well.
  const bool narrowed = from_totals && device_of(call).gpu;
  const Split split = split_for(call, {narrowed ? 4 : bytes_of(call.input(0))});
  const Program program = {"reduction/reduce.cl",
                           {{"KIND", static_cast<int>(kind)}, {"STRIP", strip}}};
  Step step{split.kernel(call, program, lines.along() ? "reduce_along" : "reduce_across")};
  if (split.gpu || lines.along()) {
    // Whole vectors load in batches, so fewer work-items keep the memory busy, and leave fewer
    // totals to merge.
    const bool batched = kind == Kind::reals && lines.inner % split.lanes == 0;
    step.lines = with_teams(call, split, lines, items_to_fill(call) / (batched ? 4 : 1), in_parts);
    step.grid = step.lines.grid(split);
    return step;
  }
  const int64_t strips = lines.outer * divide_up(lines.inner, strip);
  const int64_t elements = lines.length * std::min(lines.inner, strip);
  const int64_t parts = std::min(divide_up(items_to_fill(call), strips), elements / 65536);
  if (in_parts && parts > 1) lines.part_length = divide_up(lines.length, parts);
  step.lines = lines;
  step.grid = {strips, lines.parts()};
  return step;
}

int64_t totals_bytes(Kind kind, const Lines& lines) {
  return lines.outer * lines.parts() * lines.inner * (kind == Kind::reals ? 4 : 8);
}

// `pass` says what the whole reduction does, as if in one pass.
Run prepare_passes(const Call& call, Kind kind, std::span<const int64_t> axes, Pass pass) {
  if (call.output().size() == 0) return [](const Call&) {};
  const Format totals{kind == Kind::reals ? ASSAY_F32 : ASSAY_S64, 0, 1, 1};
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
    Step step = empty ? Step{} : plan_step(call, kind, !steps.empty(), lines, !cut);
    if (!empty && totals_bytes(kind, step.lines) > limits_of(call).buffer_bytes) {
      step = plan_step(call, kind, !steps.empty(), lines, /*in_parts=*/false);
    }
    const int64_t parts = empty ? 1 : step.lines.parts();
    cut = parts > 1;
    stretches[chosen] = {parts, cut};
    last = std::none_of(stretches.begin(), stretches.end(), is_reduced);
    if (empty) continue;
    step.pass = pass;
    if (!last) {
      step.pass.to = totals;
      step.pass.to_totals = 1;
      step.pass.divisor = -1;
      step.totals = Buffer(call, totals_bytes(kind, step.lines));
    }
    steps.push_back(step);
    pass.from_totals = 1;
  }
  return [steps](const Call& call) {
    Address from = call.input(0);
    for (const Step& step : steps) {
      const Address to = step.pass.to_totals != 0 ? Address(step.totals) : call.output();
      step.kernel(call, step.grid, step.lines, from, to, step.pass);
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
  return prepare_passes(call, integers ? Kind::integers : Kind::reals, call.integers("axes"),
                        {.from = format_of(x),
                         .to = format_of(y),
                         .divisor = averages ? x.size() / y.size() : -1,
                         .op = op,
                         .squares = call.op() == "reduce_sum_square"});
}

Run prepare_position(const Call& call) {
  require_dtype(call.input(0), real_dtypes | s32_dtype);
  require_dtype(call.output(), s32_dtype);
  return prepare_passes(call, Kind::positions, call.integers("axis"),
                        {.from = format_of(call.input(0)),
                         .to = format_of(call.output()),
                         .op = greatest,
                         .rank_flip = call.op() == "arg_min" ? -1 : 0,
                         .position_flip = call.flag("last") ? 0 : -1});
}

}  // namespace

void add_reductions(plugin::Plugin& plugin) {
  const std::pair<const char*, Merge> reductions[] = {
      {"reduce_sum", sum},      {"reduce_sum_square", sum}, {"reduce_mean", sum},
      {"reduce_prod", product}, {"reduce_min", least},      {"reduce_max", greatest}};
  for (const auto& reduction : reductions) {
    add_kernel(plugin, reduction.first, "teams", real_dtypes | s32_dtype, 0,
               [op = reduction.second](const Call& call) { return prepare_reduce(call, op); });
  }
  for (const char* op : {"arg_min", "arg_max"}) {
    add_kernel(plugin, op, "teams", real_dtypes | s32_dtype, 0, prepare_position);
  }
}

}  // namespace assay::opencl
