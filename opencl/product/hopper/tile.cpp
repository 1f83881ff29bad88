#include "opencl/product/hopper/tile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "opencl/nvidia/compute_unit.h"
#include "opencl/product/hopper/geometry.h"

namespace assay::opencl::hopper {
namespace {

constexpr std::array<int64_t, 3> slab_counts = {1, 2, 4};
constexpr int64_t width_step = 16;
constexpr int64_t widest = 256;
constexpr std::array<int64_t, 2> slices = {64, narrow_slice};
constexpr int64_t most_splits = 64;
// What the tunable `tile` names, counted from 1.
constexpr std::array<Tile, 3> named_tiles = {{{.slabs = 1, .width = 64},
                                              {.slabs = 4, .width = 80, .slice = narrow_slice},
                                              {.slabs = 2, .width = 256}}};
// Below this many multiplications, cases share a few programs.
constexpr double worth_any_tile = 0x1p22;

constexpr int64_t most_stages = 16;
constexpr int64_t most_sums = 2 * widest;  // slabs times width, which the registers limit

// Nanoseconds, fitted to an H100 and an H200. A line is a row of a box.
constexpr double column_time = 0.293;
constexpr double slab_reading_time = 7.5;
constexpr double line_time = 0.108;
constexpr double byte_time = 0.00226;
constexpr double crowding = 1.78;    // what a byte costs more when all compute units load
constexpr double missing = 1.49;     // and on top of that, if the operands do not fit the cache
constexpr double straddling = 0.81;  // what a line of b costs more if it starts inside a cache line
constexpr double zero_filling_time = 0.717;
constexpr double window_line_time = 0.663;  // on top, since few groups share a window's pixels
constexpr double least_step_time = 119;
constexpr double load_latency = 851;
constexpr double tile_time = 172;
constexpr double finishing_time = 1.56;
constexpr double piece_time = 27.8;
constexpr double copying_time = 2;
constexpr double join_time = 1880;
constexpr double split_time = 15.1;
constexpr double sum_time = 0.266;

double real(int64_t count) { return static_cast<double>(count); }

int64_t staged_columns(const Workload& workload, const Tile& tile) {
  return workload.b_along_rows ? round_up(tile.width, tile.block()) : tile.width;
}

// Work that overlaps takes a little longer than its slowest part.
double soft_max(std::initializer_list<double> times) {
  constexpr double sharpness = 6;
  double sum = 0;
  for (const double time : times) sum += std::pow(time, sharpness);
  return std::pow(sum, 1 / sharpness);
}

// For all the channels of a tap. A narrow wgmma waits for its reads of shared memory.
double multiplying_time(const Workload& workload, const Tile& tile) {
  const double arithmetic = column_time * real(tile.width);
  const double wgmmas = real(tile.slabs * divide_up(workload.channels, part_depth));
  return wgmmas * std::max(arithmetic, slab_reading_time + arithmetic / 2);
}

double operand_bytes(const Workload& workload) {
  const double of_a =
      real(workload.slabs * workload.slab_pixels) * real(workload.channels * element_bytes);
  return real(workload.layers) * (of_a + b_bytes(workload));
}

// For a stage.
double loading_time(const Workload& workload, const Tile& tile, double busy_share) {
  int64_t columns = std::min(tile.width, workload.columns);
  if (workload.b_along_rows) columns = staged_columns(workload, tile);
  const double bytes = real(tile.slice * element_bytes);
  const double contention = crowding + (operand_bytes(workload) > cache_bytes ? missing : 0);
  double time = line_time + bytes * byte_time * (1 + contention * busy_share);
  if (workload.channels < tile.slice) time += zero_filling_time;
  const double pixels = real(tile.slabs * workload.slab_pixels);
  const bool straddles = workload.b_along_rows && tile.width % cache_line_elements != 0 &&
                         tile.width < workload.columns;
  time *= pixels + real(columns) * (1 + (straddles ? straddling : 0));
  if (columns > workload.columns) time += real(tile.slice) * zero_filling_time;
  if (workload.mean_taps > 1) time += pixels * window_line_time * busy_share;
  return time;
}

double ending_time(const Workload& workload, const Tile& tile, double busy_share) {
  const double columns = real(tile.slabs * tile.width);
  const double time = tile_time + columns * finishing_time;
  if (tile.splits > 1) {
    const double sums = columns * real(workload.slab_pixels);
    return time + join_time + real(tile.splits) * split_time +
           sums * sum_time * (1 + busy_share) / 2;
  }
  if (!workload.stores_boxes) return time + columns * copying_time;
  return time + columns / real(tile.piece()) * piece_time;
}

bool is_possible(const Workload& workload, const Tile& tile, int64_t units) {
  if (tile.slabs * tile.width > most_sums) return false;
  if (tile.splits == 1) return true;
  // Those that share a depth wait for each other, so all must run at once.
  const int64_t steps = workload.fewest_taps * divide_up(workload.channels, tile.slice);
  return tile.slabs <= 2 && tile.splits <= steps && tiles_of(workload, tile) * tile.splits <= units;
}

double modelled_time(const Workload& workload, const Tile& tile, int64_t units) {
  const int64_t all_turns = tiles_of(workload, tile) * tile.splits;
  const double turns = real(divide_up(all_turns, units));
  const double busy_share = real(all_turns) / turns / real(units);
  const double slices = real(divide_up(workload.channels, tile.slice));
  const double steps = workload.mean_taps * slices / real(tile.splits);
  const double step =
      soft_max({multiplying_time(workload, tile) / slices, loading_time(workload, tile, busy_share),
                least_step_time, load_latency / real(stages_of(workload, tile))});
  return turns * (steps * step + ending_time(workload, tile, busy_share));
}

std::vector<Tile> shapes_for(const Workload& workload, int64_t given_tile) {
  if (0 < given_tile && given_tile <= std::ssize(named_tiles)) {
    return {named_tiles[given_tile - 1]};
  }
  if (is_small(workload)) return {Tile()};
  // Tiles of 32 columns were measured slower than those of 48, unless they hold all.
  const int64_t narrowest = workload.columns <= 32 ? 32 : 48;
  std::vector<Tile> shapes;
  for (const int64_t slabs : slab_counts) {
    for (int64_t width = narrowest; width <= widest; width += width_step) {
      for (const int64_t slice : slices) shapes.push_back({slabs, width, slice});
    }
  }
  return shapes;
}

}  // namespace

bool is_small(const Workload& workload) {
  const double rows = real(workload.layers) * real(workload.slabs * workload.slab_pixels);
  return rows * real(workload.columns) * workload.mean_taps * real(workload.channels) <
         worth_any_tile;
}

double b_bytes(const Workload& workload) {
  return real(workload.columns) * workload.mean_taps * real(workload.channels * element_bytes);
}

int64_t stages_of(const Workload& workload, const Tile& tile) {
  const int64_t rows = tile.slabs * slab_rows;
  const int64_t biases_and_mbarriers = 4 * tile.width * tile.consumers() + 16 * most_stages;
  const int64_t stage_bytes = (rows + staged_columns(workload, tile)) * tile.slice * element_bytes;
  int64_t room = most_group_shared_bytes - biases_and_mbarriers;
  if (tile.splits == 1) room -= rows * tile.width * element_bytes;
  return std::min(room / stage_bytes, most_stages);
}

int64_t tiles_down(const Workload& workload, const Tile& tile) {
  return divide_up(workload.slabs, tile.slabs);
}

int64_t tiles_of(const Workload& workload, const Tile& tile) {
  return workload.layers * tiles_down(workload, tile) * divide_up(workload.columns, tile.width);
}

std::vector<plugin::Tunable> tile_tunables() {
  return {{"tile", {0, 1, 2, 3}}, {"splits", {0, 1, 2, 4, 8, 16}}};
}

Tile choose_tile(const Call& call, const Workload& workload) {
  const int64_t units = device_of(call).compute_units;
  const int64_t given_splits = call.tuning(1);
  const auto rank_of = [&](const Tile& tile) {
    const bool disobeys = given_splits != 0 && given_splits != tile.splits;
    return std::pair(disobeys, modelled_time(workload, tile, units));
  };
  std::vector<Tile> tiles;
  for (Tile tile : shapes_for(workload, call.tuning(0))) {
    for (; tile.splits <= most_splits && is_possible(workload, tile, units); ++tile.splits) {
      tiles.push_back(tile);
    }
  }
  return std::ranges::min(tiles, {}, rank_of);
}

}  // namespace assay::opencl::hopper
