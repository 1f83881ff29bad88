#include "opencl/thin/problem.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "opencl/layer/variants.h"
#include "opencl/mixed/routing.h"

namespace assay::opencl {
namespace {

constexpr int64_t most_few_lines = 32;

ThinOperand operand_of(const Matrices& matrices, int32_t lines) {
  ThinOperand operand = {.storage = matrices.storage, .lines = lines};
  operand.line_bytes = narrowed(matrices.row_stride * operand.element_bytes());
  operand.step_bytes = narrowed(matrices.step_stride * operand.element_bytes());
  return operand;
}

}  // namespace

ThinProduct::ThinProduct(const Call& call) {
  require_gpu(call);
  require_dtype(call.input(0), float_dtypes);
  require_dtype(call.input(1), float_dtypes);
  product_ = mixed_product_of(call);
  const Mixed& problem = product_.problem;
  require(call.output().size() > 0, "needs an output");
  thin_.few = operand_of(problem.x, problem.rows);
  thin_.many = operand_of(problem.w, problem.columns);
  thin_.is_swapped = problem.columns < problem.rows ? 1 : 0;
  if (thin_.is_swapped != 0) std::swap(thin_.few, thin_.many);
  require(thin_.few.lines <= most_few_lines, "made for few rows or few columns");
  // A slot shares no read of the weights with another.
  constexpr int64_t most_slots_of_an_expert = 8;
  require(problem.experts == 0 || sharing_rows(problem) <= most_slots_of_an_expert,
          "made for few slots of each expert");
}

int64_t ThinProduct::tiles_of(const ThinPlan& plan, int64_t team) const {
  const int64_t width = plan.group_items / plan.worker_items / team * plan.block_columns;
  return problem().batches * divide_up(thin_.few.lines, plan.rows) *
         divide_up(thin_.many.lines, width);
}

// A team grows until its loads are wide, no worker lacks columns, and the device is full.
int64_t ThinProduct::team_for(const ThinPlan& plan, int64_t wanted_groups) const {
  const int64_t workers = plan.group_items / plan.worker_items;
  const int64_t column_blocks = divide_up(thin_.many.lines, plan.block_columns);
  const int64_t depth_blocks = divide_up(problem().depth, plan.block_depth);
  int64_t team = 1;
  while (team < std::min(plan.most_team, depth_blocks)) {
    const bool has_idle_workers = workers / team >= 2 * column_blocks;
    const bool helps_fill = team < plan.filling_team && 2 * tiles_of(plan, team) <= wanted_groups;
    if (team >= plan.least_team && !has_idle_workers && !helps_fill) break;
    team *= 2;
  }
  return team;
}

Program ThinProduct::program_for(const Call& call, const ThinPlan& plan) const {
  bool few_is_aligned = thin_.few.is_along_depth() && thin_.few.has_whole_vectors();
  bool many_is_aligned = thin_.many.has_whole_vectors();
  bool has_whole_blocks = few_is_aligned && problem().depth % plan.block_depth == 0;
  // Small cases share programs.
  if (!is_large(call, problem())) {
    few_is_aligned = many_is_aligned = few_is_aligned && many_is_aligned;
    has_whole_blocks = false;
  }
  Program program = {"thin/" + plan.name + ".cl", plan.defines};
  program.defines.insert(program.defines.end(), {{"FEW_STORAGE", thin_.few.storage},
                                                 {"MANY_STORAGE", thin_.many.storage},
                                                 {"FEW_IS_ALIGNED", few_is_aligned},
                                                 {"MANY_IS_ALIGNED", many_is_aligned},
                                                 {"ALONG_COLUMNS", !thin_.many.is_along_depth()},
                                                 {"WHOLE_BLOCKS", has_whole_blocks},
                                                 {"ROWS", plan.rows}});
  return program;
}

void ThinProduct::plan(const Call& call, const ThinPlan& plan) {
  Mixed& problem = product_.problem;
  const int64_t wanted_items = device_of(call).compute_units * plan.items_per_unit;
  const int64_t wanted_groups = divide_up(wanted_items, plan.group_items);
  const int64_t team = team_for(plan, wanted_groups);
  const int64_t width = plan.group_items / plan.worker_items / team * plan.block_columns;
  thin_.team_bits = std::countr_zero(static_cast<uint64_t>(team));
  thin_.tiles_down = Divisor(divide_up(thin_.few.lines, plan.rows));
  thin_.tiles_across = Divisor(divide_up(thin_.many.lines, width));

  // Every split starts on a vector.
  constexpr int64_t longest_vector = 8;
  const int64_t tiles = tiles_of(plan, team);
  const int64_t turn_depth = round_up(team * plan.block_depth, longest_vector);
  split_turns(call, wanted_groups / tiles, turn_depth, problem);
  splits_ = SplitSums(call, problem, tiles);
  grid_ = {narrowed(tiles), problem.splits};
  const Split split = split_for_runs(call, plan.group_items);
  kernel_ = split.kernel(call, program_for(call, plan), "thin_" + plan.name);
}

void ThinProduct::operator()(const Call& call) const {
  product_.launch(call, kernel_, grid_, thin_, splits_.partials(), splits_.counters());
  splits_.join(call, product_);
}

}  // namespace assay::opencl
