// The host side of tf32x3.cl.
#include <algorithm>

#include "opencl/attention/fragments.h"
#include "opencl/layer/variants.h"
#include "opencl/nvidia/compute_unit.h"

namespace assay::opencl::attention {
namespace {

constexpr int64_t warp_items = 32;
constexpr int64_t warp_rows = 16;
constexpr int64_t tile_keys = 32;

void require_support(const Shape& shape) {
  // The bound of a shorter sum has no room for the product that is left out.
  constexpr int64_t least_key_size = 48;
  constexpr int64_t largest_size = 256;
  require(shape.key_storage == ASSAY_F32 && shape.value_storage == ASSAY_F32,
          "needs keys and values of f32");
  require(shape.key_size >= least_key_size && shape.largest_size() <= largest_size,
          "needs keys of size 48 or more, and heads of size 256 or less");
  require(shape.key_size % 8 == 0 && shape.value_size % 4 == 0,
          "needs keys in multiples of 8, and values in multiples of 4");
}

// The groups that a compute unit has room for, which may be none.
int64_t resident_groups(const Fragments& fragments, int64_t warps) {
  constexpr int64_t other_registers = 96;
  constexpr int64_t row_padding = 4;
  const int64_t floats = (warps * warp_rows + tile_keys) * (fragments.key_width + row_padding) +
                         tile_keys * (fragments.value_width + row_padding);
  const int64_t registers = fragments.value_width / 2 + other_registers;
  return std::min(unit_shared_bytes / (4 * floats + group_overhead_bytes),
                  unit_registers / (registers * warps * warp_items));
}

// In clock cycles, fitted to an H100. Four warps take a tensor core each.
Tiling tiling_of(const Fragments& fragments, int64_t warps, int64_t most_resident) {
  constexpr double cycles_per_ns = 1.75;
  constexpr double of_column = 0.47;
  const auto widths = static_cast<double>(fragments.key_width + fragments.value_width);
  const double turns = static_cast<double>(warps) / 4;
  const double of_key = of_column * widths + fragments.softmax_cycles();
  const int64_t resident = std::min(resident_groups(fragments, warps), most_resident);
  // Of a warp that has its tensor core to itself, with nothing to fill its waits.
  constexpr double lone_slowdown = 1.35;
  const double slowdown = resident * warps == 4 ? lone_slowdown : 1;
  return {.rows = warps * warp_rows,
          .keys = tile_keys,
          .items = warps * warp_items,
          .resident = resident,
          .tile_ns = turns * tile_keys * of_key * slowdown / cycles_per_ns,
          .task_ns = 1000,
          .lone_slowdown = warps == 4 ? lone_slowdown / slowdown : 1};
}

Tiling choose_tiling(const Call& call, const Fragments& fragments) {
  const Problem& problem = fragments.problem;
  if (!problem.is_worth_specializing) return tiling_of(fragments, /*warps=*/4, /*most_resident=*/2);
  // Few tasks gain more from their registers than from their neighbours.
  const bool has_few_tasks =
      problem.shape.all_rows() <= 4 * warpgroup_rows * device_of(call).compute_units;
  const int64_t most_resident = has_few_tasks ? 2 : 4;
  std::vector<Tiling> all;
  for (const int64_t warps : choices(call, 1, {4, 8})) {
    if (resident_groups(fragments, warps) > 0)
      all.push_back(tiling_of(fragments, warps, most_resident));
  }
  require(!all.empty(), "needs tiles that fit the shared memory");
  return std::ranges::min(all, {}, [&](const Tiling& tiling) {
    return choose_splits(call, problem.shape, tiling, tuned_splits(call)).ns;
  });
}

}  // namespace

Run prepare_tf32x3(const Call& call) {
  require_tensor_cores(call, /*hopper=*/true);
  const Problem problem(call);
  require_support(problem.shape);
  const Fragments fragments(problem, /*value_step=*/16);
  const Tiling tiling = choose_tiling(call, fragments);
  const Launcher launch(call, problem, tiling,
                        choose_splits(call, problem.shape, tiling, tuned_splits(call)).splits);
  Program program = fragments.program("attention/tf32x3.cl", tile_keys,
                                      {{"HOPPER", 1}, {"WARPS", tiling.items / warp_items}});
  program.hopper = true;
  program.registers = registers_for(tiling.resident * tiling.items);
  const Kernel kernel(call, program, "attention_tf32x3", {tiling.items});
  return [=](const Call& run) { launch(run, kernel, launch.tasks()); };
}

}  // namespace assay::opencl::attention
