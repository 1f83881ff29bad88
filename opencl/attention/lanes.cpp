// The host side of lanes.cl and dots.cl, the kernels for CPUs.
#include <algorithm>

#include "opencl/attention/kernels.h"
#include "opencl/layer/variants.h"

namespace assay::opencl::attention {
namespace {

constexpr int64_t lanes = 16;
constexpr int64_t task_rows = 64;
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

// Of the workspace. Queries and sums each have room for an overhang.
int64_t task_vectors(const Shape& shape) {
  if (!is_wide(shape)) return 0;
  const int64_t columns = int64_t{shape.key_size} + shape.value_size + 2 * lanes;
  return divide_up(std::min(shape.rows(), task_rows), lanes) * columns;
}

int64_t workspace_bytes(const Shape& shape, int64_t splits) {
  const int64_t tasks = shape.key_heads * divide_up(shape.rows(), task_rows) * splits;
  return tasks * task_vectors(shape) * lanes * int64_t{sizeof(float)};
}

}  // namespace

Run prepare_lanes(const Call& call) {
  require_cpu(call);
  const Problem problem(call);
  const Shape& shape = problem.shape;
  if (shape.rows() <= most_dotted_rows && !is_wide(shape)) return prepare_dots(call, problem);
  constexpr double element_ns = 60;  // for all keys of a tile
  const auto elements = static_cast<double>(shape.key_size + shape.value_size);
  // A further launch costs a CPU far more than it does a GPU.
  const Tiling tiling{
      .rows = task_rows, .keys = 48, .tile_ns = element_ns * elements, .task_ns = 50e3};
  int64_t splits = choose_splits(call, shape, tiling, tuned_splits(call)).splits;
  if (workspace_bytes(shape, splits) > limits_of(call).buffer_bytes) splits = 1;
  const Launcher launch(call, problem, tiling, splits);
  const Buffer workspace = is_wide(shape) ? Buffer(call, workspace_bytes(shape, splits)) : Buffer();
  const Program program =
      program_of("attention/lanes.cl", problem, false,
                 {{"MASKED", problem.is_masked ? 1 : 0}, {"WIDE", is_wide(shape) ? 1 : 0}});
  const Kernel kernel(call, program, "attention_lanes", {.items = 1});
  return [=, vectors = task_vectors(shape)](const Call& run) {
    launch(run, kernel, launch.tasks(), workspace, vectors);
  };
}

}  // namespace assay::opencl::attention
