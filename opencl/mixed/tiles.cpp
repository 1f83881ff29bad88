// The host side of tiles.cl.
#include <algorithm>
#include <array>
#include <utility>

#include "opencl/mixed/forms.h"
#include "opencl/mixed/routing.h"
#include "opencl/mixed/splits.h"

namespace assay::opencl {
namespace {

constexpr int64_t slice_depth = 32;

struct TileShape {
  int64_t side;
  int64_t items;
  int64_t item_rows;
};

constexpr TileShape cpu_tile = {.side = 128, .items = 1, .item_rows = 128};
// From small to large. Cases that are not large keep to the first two, and so share a program.
constexpr std::array<TileShape, 4> gpu_tiles = {{{.side = 16, .items = 16, .item_rows = 4},
                                                 {.side = 32, .items = 64, .item_rows = 4},
                                                 {.side = 64, .items = 128, .item_rows = 8},
                                                 {.side = 128, .items = 256, .item_rows = 8}}};

bool fits(const Call& call, const TileShape& tile) {
  const int64_t slice_bytes = slice_depth * (tile.side + 4) * int64_t{sizeof(float)};
  const Limits& limits = limits_of(call);
  return tile.items <= limits.group_items && limits.has_local_room(2 * slice_bytes);
}

TileShape tile_for(const Call& call, const Mixed& problem) {
  if (!device_of(call).gpu) return cpu_tile;
  const int64_t rows = problem.experts > 0 ? problem.batches / problem.experts : problem.rows;
  int64_t longest_side = gpu_tiles[1].side;
  // The rows and the columns must fill over half of a larger tile.
  if (is_large(call, problem)) {
    longest_side = std::max(longest_side, 2 * std::min<int64_t>(rows, problem.columns) - 1);
  }
  TileShape chosen = gpu_tiles[0];
  for (const TileShape& tile : gpu_tiles) {
    if (tile.side <= longest_side && fits(call, tile)) chosen = tile;
  }
  return chosen;
}

// Splits the depth where the tiles are too few to fill the device.
void split_to_fill(const Call& call, int64_t items, Mixed& problem) {
  const Device& device = device_of(call);
  const int64_t wanted_items = device.compute_units * (device.gpu ? 512 : 1);
  const int64_t least_depth = device.gpu ? 256 : 1024;
  split_depth(call, std::min(wanted_items / items, problem.depth / least_depth), slice_depth,
              problem);
}

class Tiles {
 public:
  Tiles(const Call& call, MixedProduct product) : product_(std::move(product)) {
    Mixed& problem = product_.problem;
    const TileShape tile = tile_for(call, problem);
    Program program = {"mixed/tiles.cl", specialization(call, problem)};
    program.defines.insert(program.defines.end(),
                           {{"SIDE", tile.side}, {"ITEM_ROWS", tile.item_rows}});
    const Split split = split_for_runs(call, tile.items);
    multiply_ = split.kernel(call, program, "mixed_tiles");

    routing_ = Routing(call, problem, tile.side);
    const int64_t tiles = routing_.band_count() * divide_up(problem.columns, tile.side);
    split_to_fill(call, tiles * tile.items, problem);
    grid_ = {narrowed(tiles * problem.splits)};
    if (problem.splits > 1) {
      join_ = split.kernel(call, program, "join_splits");
      partials_ = Buffer(call, problem.splits * call.output().size() * sizeof(float));
    }
  }

  void operator()(const Call& call) const {
    const Mixed& problem = product_.problem;
    const Tensor y = call.output();
    routing_.sort(call, product_);
    product_.launch(call, multiply_, grid_, routing_.sorted(), routing_.bands(), partials_);
    if (join_) join_(call, grid_of_items(y.size()), product_.bias.in(call), y, partials_, problem);
  }

 private:
  MixedProduct product_;
  Grid grid_;
  Routing routing_;
  Kernel multiply_;
  Kernel join_;
  Buffer partials_;
};

}  // namespace

bool has_room_for_tiles(const Call& call) {
  return !device_of(call).gpu || fits(call, gpu_tiles[0]);
}

Run prepare_tiles(const Call& call, MixedProduct product) {
  return Tiles(call, std::move(product));
}

}  // namespace assay::opencl
