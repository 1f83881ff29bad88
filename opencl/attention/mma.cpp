// The host side of mma.cl.
#include "opencl/attention/fragments.h"
#include "opencl/layer/variants.h"

namespace assay::opencl::attention {
namespace {

constexpr int64_t most_shared_bytes = 48 << 10;

Tiling tiling_of(const Fragments& fragments, int64_t warp_fragments, int64_t keys) {
  constexpr double cycles_per_ns = 1.75;
  const auto widths = static_cast<double>(fragments.key_width + fragments.value_width);
  const double tile_ns = static_cast<double>(warp_fragments * keys) *
                         (widths / 18 + fragments.softmax_cycles()) / cycles_per_ns;
  constexpr double round_trips_ns = 1400;  // of a tile's two copies
  return {.rows = warpgroup_rows * warp_fragments,
          .keys = keys,
          .items = warpgroup_items,
          .layers = fragments.layers,
          .resident = static_cast<double>(warp_fragments) * widths > 256 ? 2 : 3,
          .tile_ns = tile_ns,
          .task_ns = 600,
          .lone_slowdown = std::max(round_trips_ns / tile_ns, 1.5)};
}

// Two fragments share their reads of keys and values, where the registers hold them.
bool suits_two_fragments(const Call& call, const Fragments& fragments) {
  const Shape& shape = fragments.problem.shape;
  const bool fills_device = shape.all_rows() >= 4 * warpgroup_rows * device_of(call).compute_units;
  return fragments.key_width + fragments.value_width <= 128 && fills_device &&
         fragments.problem.masking.mask_storage == absent && shape.rows() > warpgroup_rows;
}

}  // namespace

Run prepare_mma(const Call& call) {
  require_tensor_cores(call, /*hopper=*/false);
  const Fragments fragments(Problem(call), /*value_step=*/16);
  const Problem& problem = fragments.problem;
  const Shape& shape = problem.shape;
  require(shape.key_size <= 256, "needs keys of size 256 or less");
  if (device_of(call).compute_capability == 90) leave_large_case(call, shape, "wgmma");
  int64_t keys = fragments.pair_bytes(64) > most_shared_bytes ? 32 : 64;
  int64_t warp_fragments = 1;
  if (problem.is_worth_specializing) {
    keys = choices(call, 1, {keys})[0];
    warp_fragments = choices(call, 2, {suits_two_fragments(call, fragments) ? 2 : 1})[0];
  }
  const Tiling tiling = tiling_of(fragments, warp_fragments, keys);
  require(
      std::max(fragments.query_bytes(tiling.rows), fragments.pair_bytes(keys)) <= most_shared_bytes,
      "needs tiles of at most 48 KiB");

  const Launcher launch(call, problem, tiling,
                        choose_splits(call, shape, tiling, tuned_splits(call)).splits);
  const Program program =
      fragments.program("attention/mma.cl", keys, {{"FRAGMENTS", warp_fragments}});
  const Kernel kernel(call, program, "attention_mma", {warpgroup_items});
  return [=](const Call& run) { launch(run, kernel, launch.tasks()); };
}

}  // namespace assay::opencl::attention
