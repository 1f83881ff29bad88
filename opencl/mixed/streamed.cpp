// The host side of streamed.cl.
#include <algorithm>
#include <bit>

#include "opencl/common/lines.h"
#include "opencl/mixed/forms.h"

namespace assay::opencl {
namespace {

constexpr int64_t team_columns = 4;
constexpr int64_t most_team_rows = 4;

int64_t group_size(const Call& call, int64_t team_rows) {
  const Device& device = device_of(call);
  if (!device.gpu) return 1;
  const int64_t wanted = device.oclgrind ? 64 : 128;
  // Twice the sums, which leaves room for their padding.
  return limits_of(call).group_of(wanted, 2 * team_rows * team_columns * int64_t{sizeof(float)});
}

// A warp, unless the depth is too short for one or there are too few teams to fill the device.
int64_t team_size(const Call& call, int64_t group, int64_t runs, int64_t teams) {
  constexpr int64_t warp = 32;
  const int64_t largest = std::min(group, runs);
  int64_t team = 1;
  while (team < largest && (team < warp || teams * team < items_to_fill(call) / 2)) team *= 2;
  return team;
}

}  // namespace

Run prepare_streamed(const Call& call, const MixedProduct& product) {
  const Mixed& problem = product.problem;
  int64_t team_rows = most_team_rows;
  if (is_large(call, problem)) {
    team_rows = std::min<int64_t>(team_rows, std::bit_ceil(static_cast<uint32_t>(problem.rows)));
  }
  const int64_t group = group_size(call, team_rows);
  const int64_t down = problem.batches * divide_up(problem.rows, team_rows);
  const int64_t across = divide_up(problem.columns, team_columns);
  const int64_t team = team_size(call, group, divide_up(problem.depth, run_length), down * across);
  const Grid grid = {narrowed(down * divide_up(across, group / team))};

  Program program = {"mixed/streamed.cl", specialization(call, problem)};
  program.defines.insert(program.defines.end(), {{"ROWS", team_rows}, {"COLUMNS", team_columns}});
  const Kernel kernel = split_for_runs(call, group).kernel(call, program, "mixed_streamed");
  return [=](const Call& call) { product.launch(call, kernel, grid, static_cast<int32_t>(team)); };
}

}  // namespace assay::opencl
