// The host side of product.cl.
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/bf16x3/schedule.h"

namespace assay::opencl {
namespace bf16x3 {
namespace {

Program program_for(const Call& call, const Launch& launch, const TileShape& shape) {
  const auto flag = [](bool holds) { return holds ? 1 : 0; };
  const bool has_vectors = is_large(call, launch);
  return {.file = "product/bf16x3/product.cl",
          .defines = {{"HOPPER", 1},
                      {"WARPGROUPS", shape.warpgroups},
                      {"WIDTH", shape.width},
                      {"CUT_AHEAD", flag(shape.feed == Feed::b_cut_ahead)},
                      {"SWAPPED", flag(shape.feed == Feed::b_held)},
                      {"A_LAYOUT", launch.a.layout},
                      {"B_LAYOUT", launch.b.layout},
                      {"A_IN_VECTORS", flag(has_vectors && launch.a.in_vectors)},
                      {"B_IN_VECTORS", flag(has_vectors && launch.b.in_vectors)},
                      {"Y_ALIGNED", flag(has_vectors && launch.problem.columns % 4 == 0)}},
          .hopper = true,
          .has_ptx_memory = true,
          .registers = shape.registers()};
}

class PreparedLaunch {
 public:
  PreparedLaunch(const Call& call, const Launch& launch)
      : problem_(launch.problem), first_batch_(launch.batches.front()) {
    const Division division = choose_division(call, launch);
    const TileShape& shape = division.shape;
    schedule_ = schedule_of(launch, division);
    grid_ = {division.groups()};
    const Program program = program_for(call, launch, shape);
    kernel_ = Kernel(call, program, "product_bf16x3", {shape.items()});
    if (problem_.batches > 1) batches_ = Buffer(call, launch.batches);
    if (shape.feed == Feed::b_cut_ahead) {
      cut_grid_ = {narrowed(stage_count(launch, division))};
      cut_ = Buffer(call, cut_grid_.groups * shape.stage_bytes());
      cut_kernel_ = Kernel(call, program, "cut_stage", {shape.items()});
      if (problem_.b.constant_values != 0) cut_b(call);
    }
    if (division.split_tiles == 0) return;
    const int64_t tile_bytes = 4 * shape.held_lines() * shape.width;
    partials_ = Buffer(call, division.split_tiles * division.splits * tile_bytes);
    counters_ = Buffer(call, std::vector<uint32_t>(division.split_tiles, 0));
  }

  void run(const Call& call) const {
    if (cut_kernel_ && problem_.b.constant_values == 0) cut_b(call);
    kernel_(call, grid_, call.input(0), call.input(1), bias_of(call), call.output(), cut_, batches_,
            partials_, counters_, problem_, first_batch_, schedule_);
  }

 private:
  void cut_b(const Call& call) const {
    cut_kernel_(call, cut_grid_, call.input(1), cut_, batches_, problem_, first_batch_, schedule_);
  }

  Problem problem_;
  Batch first_batch_;
  Schedule schedule_;
  Grid grid_;
  Kernel kernel_;
  Grid cut_grid_;
  Kernel cut_kernel_;
  Buffer cut_;
  Buffer batches_;
  Buffer partials_;
  Buffer counters_;
};

auto prepare(const Call& call) {
  require_tensor_cores(call, /*hopper=*/true);
  bool all_are_f32 = call.output().dtype() == ASSAY_F32;
  for (int i = 0; i < call.input_count(); ++i) all_are_f32 &= call.input(i).dtype() == ASSAY_F32;
  require(all_are_f32, "needs f32 throughout");
  std::vector<PreparedLaunch> launches;
  for (const Launch& launch : launches_of(call)) launches.emplace_back(call, launch);
  return [launches](const Call& each_run) {
    for (const PreparedLaunch& launch : launches) launch.run(each_run);
  };
}

}  // namespace
}  // namespace bf16x3

void add_bf16x3_products(plugin::Plugin& plugin) {
  for (const std::string op : {"matmul", "fully_connected", "conv2d", "conv2d_transpose"}) {
    plugin::Description description = describe(op + "_bf16x3", op, plugin::dtypes(ASSAY_F32));
    description.alignment = 16;
    description.tunables = bf16x3::division_tunables();
    plugin.add(description, fitted(bf16x3::prepare));
  }
}

}  // namespace assay::opencl
