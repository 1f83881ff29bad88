#include "opencl/product/bf16x3/schedule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "opencl/layer/variants.h"
#include "opencl/product/tiling.h"

namespace assay::opencl::bf16x3 {
namespace {

constexpr std::array<TileShape, 15> shapes = {{
    {Feed::b_cut_ahead, 1, 16, 5},
    {Feed::b_cut_ahead, 1, 32, 4},
    {Feed::b_cut_ahead, 1, 48, 4},
    {Feed::b_cut_ahead, 1, 64, 4},
    {Feed::b_cut_ahead, 2, 64, 2},
    {Feed::b_cut_ahead, 2, 96, 1},
    {Feed::b_cut_ahead, 2, 128, 1},
    {Feed::a_held, 1, 32, 4},
    {Feed::a_held, 1, 64, 3},
    {Feed::a_held, 2, 96, 1},
    {Feed::a_held, 2, 128, 1},
    {Feed::b_held, 1, 16, 5},
    {Feed::b_held, 1, 32, 4},
    {Feed::b_held, 2, 32, 2},
    {Feed::b_held, 1, 64, 3},
}};
constexpr TileShape small_case_shape = shapes[7];
constexpr std::array<int64_t, 12> split_counts = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32};
constexpr int64_t band_height = 8;
constexpr double cached_bytes = 4e7;

// Nanoseconds, fitted to an H200. A column is one shared line under one warpgroup.
namespace cost {
constexpr double launch = 2500;
// Of a stage, on a compute unit that is kept full. The tensor cores work beside the rest.
constexpr double column_products = 3.65;
constexpr double column_sums = 2.12;
constexpr double held_cutting = 164;
constexpr double line_cutting = 1.6;
// Of a stage, for a group that has only itself to wait for.
constexpr double lone_stage = 263;
constexpr double cache_miss = 220;
constexpr double lone_line = 2.35;
constexpr double lone_line_cutting = 1.76;
// Of a tile.
constexpr double column_storing = 9.3;
constexpr double lone_line_storing = 20.4;
constexpr double joining = 2320;
constexpr double column_joining = 1.57;
constexpr double partial_column = 7.5;
// Of a b that is cut in each run.
constexpr double cutting_launch = 2500;
constexpr double element_cutting = 0.004;
constexpr double byte = 1.0 / 3000;
}  // namespace cost

Division division_of(const Launch& launch, const TileShape& shape, int64_t splits, int64_t units) {
  const Problem& problem = launch.problem;
  const bool holds_b = shape.feed == Feed::b_held;
  const int64_t held = divide_up(holds_b ? problem.columns : problem.rows, shape.held_lines());
  const int64_t shared = divide_up(holds_b ? problem.rows : problem.columns, shape.width);
  const int64_t tiles = held * shared * problem.batches;
  const int64_t split_tiles = splits > 1 ? tiles % (units * shape.resident) : 0;
  return {shape, held, shared, tiles - split_tiles, split_tiles, splits};
}

// How the busiest compute unit's work divides.
struct Load {
  int64_t whole_tiles;
  int64_t parts;
  int64_t tile_stages;
  int64_t part_stages;
};

double real(int64_t count) { return static_cast<double>(count); }

double busy_time(const TileShape& shape, const Load& load) {
  const double columns = real(shape.warpgroups * shape.width);
  double arithmetic = columns * cost::column_sums + real(shape.warpgroups) * cost::held_cutting;
  if (shape.feed != Feed::b_cut_ahead) arithmetic += real(shape.width) * cost::line_cutting;
  const int64_t stages = load.whole_tiles * load.tile_stages + load.parts * load.part_stages;
  return real(stages) * std::max(arithmetic, columns * cost::column_products) +
         real(load.whole_tiles + load.parts) * columns * cost::column_storing;
}

double waiting_time(const TileShape& shape, const Load& load, double bytes) {
  double stage = cost::lone_stage + real(shape.width) * cost::lone_line;
  if (bytes > cached_bytes) stage += cost::cache_miss;
  if (shape.feed != Feed::b_cut_ahead) {
    stage += real(shape.width / shape.warpgroups) * cost::lone_line_cutting;
  }
  const int64_t whole_rounds = divide_up(load.whole_tiles, shape.resident);
  const int64_t rounds = divide_up(load.whole_tiles + load.parts, shape.resident);
  const int64_t stages =
      whole_rounds * load.tile_stages + (rounds - whole_rounds) * load.part_stages;
  return real(stages) * stage + real(rounds * shape.width) * cost::lone_line_storing;
}

double modelled_time(const Launch& launch, const Division& division, int64_t units) {
  const Problem& problem = launch.problem;
  const TileShape& shape = division.shape;
  const int64_t stages = divide_up(problem.depth, stage_depth);
  const Load load = {.whole_tiles = divide_up(division.whole_tiles, units),
                     .parts = divide_up(division.split_tiles * division.splits, units),
                     .tile_stages = stages,
                     .part_stages = divide_up(stages, division.splits)};
  const bool cuts_ahead = shape.feed == Feed::b_cut_ahead;
  const double b_elements = real(problem.batches) * problem.columns * problem.depth;
  const double other_elements =
      real(problem.batches) * problem.rows * (problem.a.channels + real(problem.columns));
  const double bytes = 4 * other_elements + (cuts_ahead ? 6 : 4) * b_elements;

  // The longest of the three counts most, but they do not overlap perfectly.
  constexpr double sharpness = 4;
  double powers = 0;
  for (const double bound :
       {busy_time(shape, load), waiting_time(shape, load, bytes), bytes * cost::byte}) {
    powers += std::pow(bound, sharpness);
  }
  double time = cost::launch + std::pow(powers, 1 / sharpness);
  if (load.parts > 0) {
    const double column =
        real(division.splits) * cost::column_joining + real(load.parts) * cost::partial_column;
    time += cost::joining + real(shape.warpgroups * shape.width) * column;
  }
  if (cuts_ahead && problem.b.constant_values == 0) {
    time += cost::cutting_launch + b_elements * cost::element_cutting;
  }
  return time;
}

bool can_run(const Call& call, const Launch& launch, const Division& division) {
  const TileShape& shape = division.shape;
  const Limits& limits = limits_of(call);
  if (shape.items() > limits.group_items) return false;
  if (shape.feed == Feed::b_held) return launch.problem.y.scattered == 0;
  return shape.feed == Feed::a_held ||
         stage_count(launch, division) * shape.stage_bytes() <= limits.buffer_bytes;
}

std::vector<TileShape> shapes_for(const Call& call, const Launch& launch) {
  if (!is_large(call, launch)) return {small_case_shape};
  const int64_t given = call.tuning(0);
  if (0 < given && given <= std::ssize(shapes) &&
      can_run(call, launch, division_of(launch, shapes[given - 1], /*splits=*/1, /*units=*/1))) {
    return {shapes[given - 1]};
  }
  return {shapes.begin(), shapes.end()};
}

}  // namespace

std::vector<plugin::Tunable> division_tunables() { return tiling_tunables(shapes.size()); }

bool is_large(const Call& call, const Launch& launch) {
  const Problem& problem = launch.problem;
  return worth_specializing(call,
                            real(problem.batches) * problem.rows * problem.columns * problem.depth);
}

Division choose_division(const Call& call, const Launch& launch) {
  const int64_t units = device_of(call).compute_units;
  const int64_t given_splits = call.tuning(1);
  Division best = {};
  double best_time = std::numeric_limits<double>::infinity();
  for (const TileShape& shape : shapes_for(call, launch)) {
    for (const int64_t count : split_counts) {
      const int64_t splits = given_splits != 0 ? given_splits : count;
      const Division division = division_of(launch, shape, splits, units);
      const double time = modelled_time(launch, division, units);
      if (time < best_time && can_run(call, launch, division)) {
        best = division;
        best_time = time;
      }
    }
  }
  narrowed(best.groups());
  return best;
}

Schedule schedule_of(const Launch& launch, const Division& division) {
  // The groups and phases of a convolution read and write the same pixels.
  const bool interleaves_batches = launch.problem.y.channels_per_batch > 0;
  return {.batches = Divisor(launch.problem.batches),
          .batch_tiles = Divisor(division.held_tiles * division.shared_tiles),
          .band_tiles = Divisor(band_height * division.shared_tiles),
          .splits = Divisor(division.splits),
          .held_tiles = narrowed(division.held_tiles),
          .whole_tiles = narrowed(division.whole_tiles),
          .shared_tiles = narrowed(division.shared_tiles),
          .tile_stages = narrowed(divide_up(launch.problem.depth, stage_depth)),
          .interleaves_batches = interleaves_batches ? 1 : 0};
}

int64_t stage_count(const Launch& launch, const Division& division) {
  const Problem& problem = launch.problem;
  return problem.batches * division.shared_tiles * divide_up(problem.depth, stage_depth);
}

}  // namespace assay::opencl::bf16x3
