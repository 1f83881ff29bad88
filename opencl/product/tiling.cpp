#include "opencl/product/tiling.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "opencl/runtime/fitting.h"

namespace assay::opencl {
namespace {

constexpr std::array<int64_t, 12> split_counts = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128};
// Nanoseconds.
constexpr double start_time = 3000;
constexpr double join_time = 5000;
constexpr double partial_sum_time = 0.15;  // for one compute unit to write it and read it again

double modelled_time(const Problem& problem, const Tiling& tiling, int64_t splits, int64_t units) {
  const int64_t tiles = divide_up(problem.rows, tiling.rows) *
                        divide_up(problem.columns, tiling.columns) * problem.batches;
  const int64_t tiles_per_unit = divide_up(tiles * splits, units);
  const auto turns = static_cast<double>(tiles_per_unit);
  const auto rounds = static_cast<double>(divide_up(tiles_per_unit, tiling.resident));
  const auto steps = static_cast<double>(round_up(divide_up(problem.depth, splits), tiling.depth));
  const double time = start_time + turns * tiling.tile_time +
                      steps * std::max(turns * tiling.step_time, rounds * tiling.lone_step_time);
  if (splits == 1) return time;
  const double sums =
      1.0 * problem.batches * problem.rows * problem.columns * static_cast<double>(splits);
  return time + join_time + sums * partial_sum_time / static_cast<double>(units);
}

}  // namespace

std::vector<plugin::Tunable> tiling_tunables(size_t tilings) {
  std::vector<int64_t> tiles(tilings + 1);
  std::iota(tiles.begin(), tiles.end(), 0);
  return {{"tile", tiles}, {"splits", {0, 1, 2, 4, 8, 16}}};
}

TileChoice choose_tile(const Call& call, const Problem& problem, std::span<const Tiling> tilings) {
  const Device& device = device_of(call);
  const int64_t given_tile = call.tuning(0);
  const int64_t given_splits = call.tuning(1);
  const int64_t most_items = limits_of(call).group_items;
  const bool names_a_tile = 0 < given_tile && given_tile <= std::ssize(tilings);
  const bool obeys_tile = names_a_tile && tilings[given_tile - 1].items <= most_items;
  TileChoice best = {0, 0};
  double best_time = std::numeric_limits<double>::infinity();
  for (size_t index = 0; index < tilings.size(); ++index) {
    if (obeys_tile && given_tile != static_cast<int64_t>(index) + 1) continue;
    if (tilings[index].items > most_items) continue;
    for (const int64_t count : split_counts) {
      const int64_t splits = given_splits != 0 ? given_splits : count;
      const double time = modelled_time(problem, tilings[index], splits, device.compute_units);
      if (time < best_time) {
        best = {index, splits};
        best_time = time;
      }
    }
  }
  require(best.splits > 0, "the tile needs larger work-groups than the device has");
  return best;
}

}  // namespace assay::opencl
