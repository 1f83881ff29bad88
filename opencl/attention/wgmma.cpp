// The host side of wgmma.cl and pipeline.cl.
#include <algorithm>
#include <array>

#include "opencl/attention/fragments.h"
#include "opencl/layer/variants.h"
#include "opencl/nvidia/compute_unit.h"
#include "opencl/nvidia/tensor_map.h"

namespace assay::opencl::attention {
namespace {

// The assembler wants room for one wgmma in the registers that a work-item starts with.
constexpr int64_t widest_with_fewest_registers = 192;

// Of a work-item, by the number of consumers. With one, two groups fit a compute unit; a group that
// has the unit to itself takes the second row.
struct Registers {
  int64_t at_first;
  int64_t producer;
  int64_t consumer;
};
constexpr std::array<Registers, 3> registers_by_consumers{
    {{128, 40, 216}, {168, 40, 232}, {128, 32, 160}}};

struct Pipeline {
  int64_t consumers;
  int64_t keys;
  int64_t stages = 2;
  int64_t query_stages = 1;

  int64_t rows() const { return warpgroup_rows * consumers; }
};

int64_t resident_groups(const Fragments& fragments, const Pipeline& pipeline) {
  const int64_t bytes = pipeline.query_stages * fragments.query_bytes(pipeline.rows()) +
                        pipeline.stages * fragments.pair_bytes(pipeline.keys);
  const bool suits_two =
      pipeline.consumers == 1 && fragments.value_width <= widest_with_fewest_registers;
  return std::min<int64_t>(unit_shared_bytes / (bytes + group_overhead_bytes), suits_two ? 2 : 1);
}

const Registers& registers_of(const Fragments& fragments, const Pipeline& pipeline) {
  const bool is_alone = pipeline.consumers == 1 && resident_groups(fragments, pipeline) < 2;
  return registers_by_consumers.at(is_alone ? 1 : pipeline.consumers - 1);
}

bool fits(const Fragments& fragments, const Pipeline& pipeline) {
  constexpr int64_t other_registers = 32;
  const int64_t registers = fragments.value_width / 2 + 3 * pipeline.keys / 4 +
                            fragments.mask_registers(pipeline.keys) + other_registers;
  const int64_t key_step = fragments.has_mask_runs ? 32 : 16;
  return registers <= registers_of(fragments, pipeline).consumer && pipeline.keys % key_step == 0 &&
         resident_groups(fragments, pipeline) > 0;
}

// Spends the shared memory that is left.
Pipeline deepened(const Fragments& fragments, Pipeline pipeline) {
  const int64_t resident = resident_groups(fragments, pipeline);
  for (int64_t* stages : {&pipeline.query_stages, &pipeline.stages, &pipeline.stages}) {
    ++*stages;
    if (resident_groups(fragments, pipeline) < resident) --*stages;
  }
  return pipeline;
}

// In clock cycles, fitted to an H200.
Tiling tiling_of(const Fragments& fragments, const Pipeline& pipeline) {
  constexpr double cycles_per_ns = 1.7;
  const auto keys = static_cast<double>(pipeline.keys);
  const auto consumers = static_cast<double>(pipeline.consumers);
  const auto key_width = static_cast<double>(fragments.key_width);
  const auto value_width = static_cast<double>(fragments.value_width);
  const double of_scores = std::max(keys, 32 + keys / 2) * key_width / 32;
  const double of_products = of_scores + keys * value_width / 32;
  const double of_softmax = keys * fragments.softmax_cycles() + value_width / 2 + 100;
  const double of_copies = static_cast<double>(fragments.pair_bytes(pipeline.keys)) / 40;
  // The longer of the two hides much of the shorter. A third consumer hides more of a softmax.
  double overlapped = std::max(of_products, of_softmax) + 0.43 * std::min(of_products, of_softmax);
  if (pipeline.consumers == 3) overlapped = 0.93 * of_products + 0.44 * of_softmax;
  const double busy = std::max(consumers * overlapped, of_copies) + 60;
  const double alone = of_products + of_softmax + 200;
  constexpr double awaiting_queries = 2200;
  double of_task = 1100 + 650 * consumers + 4 * value_width;
  if (pipeline.query_stages == 1) of_task += awaiting_queries;
  const int64_t resident = resident_groups(fragments, pipeline);
  return {.rows = pipeline.rows(),
          .keys = pipeline.keys,
          .items = warpgroup_items * pipeline.consumers,
          .layers = fragments.layers,
          .resident = resident,
          .is_persistent = true,
          .tile_ns = busy / cycles_per_ns,
          .task_ns = of_task / static_cast<double>(resident) / cycles_per_ns,
          .lone_slowdown = std::max(alone / busy, 1.0)};
}

// For small cases, which share a program whether they have a mask or not.
int64_t shared_program_keys(const Fragments& fragments) {
  if (fragments.key_width <= 128) return 64;
  return fragments.key_width <= 256 ? 32 : 16;
}

Pipeline choose_pipeline(const Call& call, const Fragments& fragments) {
  std::vector<int64_t> all_consumers{1};
  std::vector<int64_t> all_keys{shared_program_keys(fragments)};
  if (fragments.problem.is_worth_specializing) {
    all_consumers = {1, 2, 3};
    all_keys = choices(call, 1, {192, 176, 160, 128, 112, 96, 80, 64, 32, 16});
  }
  std::vector<Pipeline> all;
  for (const int64_t consumers : choices(call, 2, all_consumers)) {
    for (const int64_t keys : all_keys) {
      const Pipeline pipeline{.consumers = consumers, .keys = keys};
      if (fits(fragments, pipeline)) all.push_back(deepened(fragments, pipeline));
    }
  }
  require(!all.empty(), "needs tiles that fit the registers and the shared memory");
  return std::ranges::min(all, {}, [&](const Pipeline& pipeline) {
    const Tiling tiling = tiling_of(fragments, pipeline);
    return choose_splits(call, fragments.problem.shape, tiling, tuned_splits(call)).ns;
  });
}

TensorMap map_of(const Call& call, const Shape& shape, int64_t size, int64_t tile_keys) {
  return {call,
          /*element_bytes=*/2,
          {{.size = size, .box = 64},
           {.size = shape.keys, .stride_bytes = 2 * size, .box = narrowed(tile_keys)},
           {.size = shape.key_heads, .stride_bytes = 2 * size * shape.keys}},
          /*swizzle_bytes=*/128};
}

// It is a little quicker than the producer's own copies, but slower to start.
bool wants_copy_engine(const Call& call, const Splitting& splitting) {
  enum Copies : uint8_t { chosen, by_producer, by_engine };
  constexpr double least_ns = 60e3;
  if (call.tuning(3) == chosen) return splitting.ns > least_ns;
  return call.tuning(3) == by_engine && splitting.ns > 0;
}

Kernel kernel_of(const Call& call, const Fragments& fragments, const Pipeline& pipeline,
                 bool is_mapped) {
  const Registers& registers = registers_of(fragments, pipeline);
  Program program = fragments.program("attention/wgmma.cl", pipeline.keys,
                                      {{"HOPPER", 1},
                                       {"CONSUMERS", pipeline.consumers},
                                       {"STAGES", pipeline.stages},
                                       {"QUERY_STAGES", pipeline.query_stages},
                                       {"MAPPED", is_mapped ? 1 : 0},
                                       {"PRODUCER_REGISTERS", registers.producer},
                                       {"CONSUMER_REGISTERS", registers.consumer}});
  program.hopper = true;
  program.registers = registers.at_first;
  return {call, program, "attention_wgmma", {warpgroup_items * (1 + pipeline.consumers)}};
}

}  // namespace

Run prepare_wgmma(const Call& call) {
  require_tensor_cores(call, /*hopper=*/true);
  const Fragments fragments(Problem(call), /*value_step=*/8);
  const Shape& shape = fragments.problem.shape;
  const Pipeline pipeline = choose_pipeline(call, fragments);
  const Tiling tiling = tiling_of(fragments, pipeline);
  const Splitting splitting = choose_splits(call, shape, tiling, tuned_splits(call));
  const Launcher launch(call, fragments.problem, tiling, splitting.splits);

  const bool is_mapped = wants_copy_engine(call, splitting) && has_tensor_maps(device_of(call)) &&
                         fragments.problem.suits_vectors_of(8) && !fragments.has_mask_runs;
  TensorMap keys;
  TensorMap values;
  if (is_mapped) {
    keys = map_of(call, shape, shape.key_size, pipeline.keys);
    values = map_of(call, shape, shape.value_size, pipeline.keys);
  }
  const Kernel kernel = kernel_of(call, fragments, pipeline, is_mapped);

  const int64_t groups = std::min(launch.tasks(), device_of(call).compute_units * tiling.resident);
  const bool tasks_differ = shape.causal != 0 || shape.window != 0;
  Buffer counter;
  if (launch.tasks() > groups && tasks_differ) counter = Buffer(call, std::vector<uint32_t>{0});
  return [=](const Call& run) {
    launch(run, kernel, groups, counter, keys.of(run, run.input(1)), values.of(run, run.input(2)));
  };
}

}  // namespace assay::opencl::attention
