// The host side of tiled.cl.
#include <algorithm>
#include <bit>

#include "opencl/attention/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/nvidia/compute_unit.h"

namespace assay::opencl::attention {
namespace {

constexpr int64_t usual_items = 128;

// The macros of tiled.cl.
struct Tiles {
  int64_t down;
  int64_t across;
  int64_t item_rows = 4;
  int64_t item_keys = 4;
  int64_t column_quads = 2;

  int64_t items() const { return down * across; }
  int64_t rows() const { return item_rows * down; }
  int64_t keys() const { return item_keys * across; }
  int64_t columns() const { return 4 * column_quads * across; }
  // The largest tiles have few registers left for the next slice.
  int64_t depth_quads() const { return std::min<int64_t>(down, accumulators() > 96 ? 2 : 4); }
  int64_t value_keys() const {
    const int64_t two_quads_each = 8 * items() / columns();
    return std::clamp<int64_t>(std::bit_floor(static_cast<uint64_t>(two_quads_each)), 1,
                               std::min<int64_t>(keys(), 16));
  }
  int64_t accumulators() const { return item_rows * (item_keys + 4 * column_quads); }

  int64_t local_bytes() const {
    const int64_t weight_pitch = rows() / 4 + 1;
    const int64_t depth_slices = 8 * depth_quads() * ((rows() + keys()) / 4 | 1);
    const int64_t value_slices = 2 * value_keys() * column_quads * across;
    return 16 * (std::max(depth_slices, keys() * weight_pitch) + value_slices +
                 across * weight_pitch + rows());
  }
};

// For cases that share a program, and for small devices.
Tiles plain_tiles(const Limits& limits) {
  Tiles tiles{.down = 8, .across = 16};
  while (tiles.items() > 1 &&
         (tiles.items() > limits.group_items || !limits.has_local_room(tiles.local_bytes()))) {
    (tiles.across > tiles.down ? tiles.across : tiles.down) /= 2;
  }
  return tiles;
}

// Fitted to an H200. Times are counted in multiplications.
Tiling tiling_of(const Tiles& tiles, const Shape& shape) {
  constexpr double multiplications_per_ns = 246;
  constexpr double of_local_read = 0.4;
  constexpr double of_fetch = 28;
  constexpr double of_softmax = 20;
  const auto rows = static_cast<double>(tiles.rows());
  const auto keys = static_cast<double>(tiles.keys());
  const auto columns = static_cast<double>(round_up(shape.value_size, tiles.columns()));
  const auto of_step = [&](int64_t item_columns) {
    return 1 + of_local_read * static_cast<double>(tiles.item_rows + item_columns) /
                   static_cast<double>(tiles.item_rows * item_columns);
  };
  const double of_score = shape.key_size * of_step(tiles.item_keys) +
                          columns * of_step(4 * tiles.column_quads) + of_softmax;
  const double fetches = (rows + keys) * shape.key_size + keys * columns;
  const int64_t registers = std::min<int64_t>(tiles.accumulators() + 120, 256);
  return {.rows = tiles.rows(),
          .keys = tiles.keys(),
          .items = tiles.items(),
          .resident = unit_registers / (registers * usual_items),
          .tile_ns = (rows * keys * of_score + fetches * of_fetch) / multiplications_per_ns,
          .task_ns = 500 + rows * columns / 8,
          .lone_slowdown = 1.4};
}

std::vector<Tiles> candidates(const Call& call, const Shape& shape) {
  constexpr int64_t most_accumulators = 160;
  const Limits& limits = limits_of(call);
  std::vector<Tiles> all;
  for (const int64_t across : choices(call, 1, {8, 16})) {
    for (const int64_t item_rows : choices(call, 2, {8, 4})) {
      for (const int64_t item_keys : choices(call, 3, {8, 4})) {
        const int64_t quads = std::clamp<int64_t>(divide_up(shape.value_size, 4 * across), 1, 4);
        const int64_t down = usual_items / across;
        const Tiles tiles{down, across, item_rows, item_keys, quads};
        const bool fits =
            tiles.items() <= limits.group_items && limits.has_local_room(tiles.local_bytes());
        const bool spills_needlessly = across == 8 && tiles.columns() < shape.value_size;
        if (fits && tiles.accumulators() <= most_accumulators && !spills_needlessly) {
          all.push_back(tiles);
        }
      }
    }
  }
  return all;
}

Tiles choose_tiles(const Call& call, const Problem& problem) {
  if (!problem.is_worth_specializing) return plain_tiles(limits_of(call));
  const std::vector<Tiles> all = candidates(call, problem.shape);
  if (all.empty()) return plain_tiles(limits_of(call));
  return std::ranges::min(all, {}, [&](const Tiles& tiles) {
    const Tiling tiling = tiling_of(tiles, problem.shape);
    return choose_splits(call, problem.shape, tiling, tuned_splits(call)).ns;
  });
}

}  // namespace

Run prepare_tiled(const Call& call) {
  const Problem problem(call);
  const Shape& shape = problem.shape;
  if (!is_wide(shape)) require_gpu(call);
  const bool suits_tensor_cores = device_of(call).compute_capability >= 80 &&
                                  shape.storage != ASSAY_F32 && shape.key_size <= 256;
  if (suits_tensor_cores) leave_large_case(call, shape, "the tensor cores");
  const Tiles tiles = choose_tiles(call, problem);
  Tiling tiling = tiling_of(tiles, shape);
  int64_t chunks = std::max<int64_t>(divide_up(shape.value_size, tiles.columns()), 1);
  // Without a place for the sums, each chunk has a task of its own and computes the scores again.
  if (!has_room_for_parts(call, shape, 1)) std::swap(chunks, tiling.layers);
  const int64_t splits = choose_splits(call, shape, tiling, tuned_splits(call)).splits;
  const Launcher launch(call, problem, tiling, splits, /*keeps_sums_in_parts=*/chunks > 1);
  const ByAlignment kernels([&](bool aligned) {
    const Program program =
        program_of("attention/tiled.cl", problem, aligned && problem.suits_vectors_of(4),
                   {{"DOWN", tiles.down},
                    {"ACROSS", tiles.across},
                    {"ITEM_ROWS", tiles.item_rows},
                    {"ITEM_KEYS", tiles.item_keys},
                    {"COLUMN_QUADS", tiles.column_quads},
                    {"DEPTH_QUADS", tiles.depth_quads()},
                    {"VALUE_KEYS", tiles.value_keys()}});
    return Kernel(call, program, "attention_tiled", {tiles.items()});
  });
  return [=](const Call& run) {
    launch(run, kernels.get(starts_aligned(run)), launch.tasks(), narrowed(chunks));
  };
}

}  // namespace assay::opencl::attention
