// The host side of streamed.cl.
#include <algorithm>

#include "opencl/attention/kernels.h"
#include "opencl/common/lines.h"
#include "opencl/layer/variants.h"

namespace assay::opencl::attention {
namespace {

constexpr int64_t piece_elements = 8;
constexpr int64_t most_block_rows = 8;
constexpr int64_t most_rows = 32;  // with more, tiled.cl is quicker

// The macros of streamed.cl.
struct Teams {
  int64_t items;
  int64_t team;
  int64_t rows;
  int64_t item_keys;

  int64_t keys() const { return items / team * item_keys; }
  int64_t local_bytes() const {
    const int64_t shares = std::max(keys() * (team | 1), piece_elements * items);
    return 4 * (rows * (shares + keys() + 5) + items);
  }
};

Teams teams_of(const Call& call, const Problem& problem) {
  const Shape& shape = problem.shape;
  const Limits& limits = limits_of(call);
  Teams teams{.items = limits.group_of(128),
              .team = std::max<int64_t>(divide_up(shape.largest_size(), piece_elements), 4),
              .rows = 4,
              .item_keys = 2};
  if (problem.suits_vectors_of(piece_elements)) {
    teams.rows = std::min(power_of_two_from(shape.rows()), most_block_rows);
    const bool has_wide_pieces = shape.key_storage == ASSAY_F32 || shape.value_storage == ASSAY_F32;
    const bool needs_registers = has_wide_pieces || teams.rows == most_block_rows;
    teams.item_keys = choices(call, 1, {needs_registers ? 4 : 8})[0];
  } else {
    teams.team = std::max<int64_t>(power_of_two_from(teams.team), 16);
  }
  while (teams.rows > 1 && !limits.has_local_room(teams.local_bytes())) teams.rows /= 2;
  require(teams.team <= teams.items, "needs a work-item for every 8 elements of a head");
  require(teams.items >= 4 * most_block_rows && limits.has_local_room(teams.local_bytes()),
          "needs work-groups of 32 and room for their sums in local memory");
  return teams;
}

// Fitted to an H200.
Tiling tiling_of(const Teams& teams, const Shape& shape) {
  constexpr double steps_per_ns = 170;
  constexpr double round_trip_ns = 900;  // of a tile's loads and barriers
  const int64_t decoding_steps = shape.key_storage == q8_0_storage ? 14 : 6;
  const int64_t steps =
      teams.items * teams.item_keys * piece_elements * (2 * teams.rows + decoding_steps);
  const double tile_ns = static_cast<double>(steps) / steps_per_ns;
  return {.rows = teams.rows,
          .keys = teams.keys(),
          .items = teams.items,
          .resident = teams.rows * teams.item_keys >= 32 ? 2 : 3,
          .tile_ns = tile_ns,
          .task_ns = tile_ns,
          .lone_slowdown = 1 + round_trip_ns / tile_ns};
}

}  // namespace

Run prepare_streamed(const Call& call) {
  require_gpu(call);
  const Problem problem(call);
  require(problem.shape.rows() <= most_rows, "needs at most 32 queries for each head of k");
  const Teams teams = teams_of(call, problem);
  const Tiling tiling = tiling_of(teams, problem.shape);
  const Launcher launch(call, problem, tiling,
                        choose_splits(call, problem.shape, tiling, tuned_splits(call)).splits);
  const ByAlignment kernels([&](bool aligned) {
    const bool specialized = aligned && problem.suits_vectors_of(piece_elements);
    const Program program = program_of("attention/streamed.cl", problem, specialized,
                                       {{"ITEMS", teams.items},
                                        {"TEAM", teams.team},
                                        {"ROWS", teams.rows},
                                        {"ITEM_KEYS", teams.item_keys}});
    return Kernel(call, program, "attention_streamed", {teams.items});
  });
  return [=](const Call& run) { launch(run, kernels.get(starts_aligned(run)), launch.tasks()); };
}

}  // namespace assay::opencl::attention
