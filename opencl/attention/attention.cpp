// Registers the kernels of attention, and prepares the one for CPUs.
#include "opencl/attention/kernels.h"
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"

namespace assay::opencl {
namespace attention {
namespace {

constexpr int64_t most_dotted_rows = 8;  // ROWS in dots.cl

Run prepare_dots(const Call& call, const Problem& problem) {
  constexpr double element_ns = 4;  // for all keys of a tile
  const auto elements = static_cast<double>(problem.shape.key_size + problem.shape.value_size);
  const Tiling tiling{
      .rows = most_dotted_rows, .keys = 32, .tile_ns = element_ns * elements, .task_ns = 10e3};
  const Launcher launch(call, problem, tiling,
                        choose_splits(call, problem.shape, tiling, tuned_splits(call)).splits);
  const Kernel kernel(call, program_of("attention/dots.cl", problem, false, {}), "attention_dots",
                      {.items = 1});
  return [=](const Call& run) { launch(run, kernel, launch.tasks()); };
}

Run prepare_lanes(const Call& call) {
  require_cpu(call);
  const Problem problem(call);
  const Shape& shape = problem.shape;
  require(shape.largest_size() <= largest_lanes_size, "needs heads of size 256 or less");
  if (shape.rows() <= most_dotted_rows) return prepare_dots(call, problem);
  constexpr double element_ns = 60;  // for all keys of a tile
  const auto elements = static_cast<double>(shape.key_size + shape.value_size);
  // A further launch costs a CPU far more than it does a GPU.
  const Tiling tiling{.rows = 64, .keys = 48, .tile_ns = element_ns * elements, .task_ns = 50e3};
  const Launcher launch(call, problem, tiling,
                        choose_splits(call, shape, tiling, tuned_splits(call)).splits);
  const Program program =
      program_of("attention/lanes.cl", problem, false, {{"MASKED", problem.is_masked ? 1 : 0}});
  const Kernel kernel(call, program, "attention_lanes", {.items = 1});
  return [=](const Call& run) { launch(run, kernel, launch.tasks()); };
}

void add_kernels(plugin::Plugin& plugin, const std::string& op) {
  const auto add = [&](const std::string& variant, uint64_t dtypes, const Prepare& prepare,
                       std::vector<plugin::Tunable> tunables) {
    plugin::Description description = describe(op + "_" + variant, op, dtypes);
    const bool uses_tensor_cores = dtypes != float_dtypes;
    if (uses_tensor_cores) description.alignment = 16;
    tunables.insert(tunables.begin(), {"splits", {0, 1, 3, 8, 32}});
    description.tunables = std::move(tunables);
    plugin.add(description, fitted(prepare));
  };
  add("lanes", float_dtypes, prepare_lanes, {});
  add("tiled", float_dtypes, prepare_tiled,
      {{"across", {0, 8, 16}}, {"item_rows", {0, 4, 8}}, {"item_keys", {0, 4, 8}}});
  add("streamed", float_dtypes, prepare_streamed, {{"item_keys", {0, 4, 8}}});
  const uint64_t of_16_bits = plugin::dtypes(ASSAY_F16, ASSAY_BF16);
  add("mma", of_16_bits, prepare_mma, {{"keys", {0, 64, 32}}, {"fragments", {0, 1, 2}}});
  add("wgmma", of_16_bits, prepare_wgmma,
      {{"keys", {0, 64, 96, 128, 192}}, {"consumers", {0, 1, 2, 3}}, {"copies", {0, 1, 2}}});
  add("tf32x3", plugin::dtypes(ASSAY_F32), prepare_tf32x3, {{"warps", {0, 4, 8}}});
}

}  // namespace
}  // namespace attention

void add_attention(plugin::Plugin& plugin) {
  attention::add_kernels(plugin, "attention");
  attention::add_kernels(plugin, "masked_attention");
}

}  // namespace assay::opencl
