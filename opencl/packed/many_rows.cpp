// The host side of many_rows.cl and slabs.cl.
#include <algorithm>
#include <bit>
#include <utility>

#include "opencl/mixed/routing.h"
#include "opencl/mixed/splits.h"
#include "opencl/nvidia/compute_unit.h"
#include "opencl/packed/forms.h"
#include "opencl/packed/schedule.h"

namespace assay::opencl {
namespace {

constexpr int64_t warpgroup = 128;
constexpr int64_t warpgroup_warps = 4;

struct TileShape {
  int64_t warps() const { return warpgroups * warpgroup_warps; }
  int64_t items() const { return (warpgroups + 1) * warpgroup; }

  int64_t rows;
  int64_t warpgroups;
};

// The wgmma that a unit takes.
struct Method {
  Method(const Mixed& problem, const Layout& layout, bool rounds_weights) {
    // Tensor cores truncate as they accumulate, which only the error of rounded weights hides.
    sums_directly = rounds_weights && problem.x.storage != ASSAY_F32;
    if (rounds_weights) return;
    scaling = layout.can_fold() ? ScalesOf::chunks : ScalesOf::groups;
    parts = parts_of_x(problem);
    if (scaling == ScalesOf::groups) sum_steps = layout.span / step_depth;
    if (layout.has_offsets()) offset_steps = layout.span == step_depth ? 4 : 2;
  }

  int64_t steps() const { return parts * chunk_depth / step_depth + offset_steps; }
  int64_t slab_bytes(int64_t rows) const { return steps() * step_depth * 2 * rows; }

  ScalesOf scaling = ScalesOf::weights;
  bool sums_directly = false;  // the whole depth, with no partial sums
  int64_t parts = 1;
  int64_t sum_steps = chunk_depth / step_depth;
  int64_t offset_steps = 0;
};

TileShape tile_for(const Call& call, const Mixed& problem, const Method& method) {
  // Small cases share programs.
  if (!is_large(call, problem)) return {.rows = 16, .warpgroups = 2};
  int64_t rows = sharing_rows(problem);
  // Some experts get more than their share.
  if (problem.experts > 0) rows += rows / 4;
  const int64_t most_rows = method.parts > 1 ? 64 : 128;
  const int64_t tile_rows = round_up(divide_up(rows, divide_up(rows, most_rows)), 16);
  TileShape tile = {.rows = tile_rows, .warpgroups = 3};
  // Three warpgroups have registers for two sets of partial sums only if those are short.
  const bool lacks_registers = !method.sums_directly && tile.rows > 64;
  const int64_t bands = problem.batches * divide_up(problem.rows, tile.rows);
  const int64_t tiles = bands * divide_up(problem.columns, tile.warps() * strip_rows);
  if (lacks_registers || 4 * tiles <= device_of(call).compute_units) tile.warpgroups = 2;
  return tile;
}

// In cycles.
ScheduleCosts costs_of(const TileShape& tile, const Method& method) {
  constexpr double least_step = 40;
  const auto sums = static_cast<double>(tile.rows * tile.warpgroups);
  const double step = std::max(least_step, 0.75 * static_cast<double>(tile.rows));
  return {.chunk = step * static_cast<double>(method.steps() * tile.warpgroups),
          .meeting = 1500 + 6 * sums,
          .part = 500 + 3 * sums};
}

Program program_for(const Layout& layout, const Method& method, const TileShape& tile) {
  constexpr int64_t most_stages = 8;
  constexpr int64_t mbarrier_room = 1 << 10;
  const int64_t stage_bytes = method.slab_bytes(tile.rows) + tile.warps() * layout.unit_bytes();
  const int64_t stages =
      std::min((most_group_shared_bytes - mbarrier_room) / stage_bytes, most_stages);
  Program program = {.file = "packed/many_rows.cl",
                     .defines = layout.defines(),
                     .hopper = true,
                     .has_ptx_memory = true,
                     .registers = registers_for(tile.items())};
  program.defines.insert(program.defines.end(),
                         {
                             {"HOPPER", 1},
                             {"PARTS", method.parts},
                             {"SUMS_DIRECTLY", method.sums_directly},
                             {"SCALING", static_cast<int32_t>(method.scaling)},
                             {"ROWS", tile.rows},
                             {"WARPGROUPS", tile.warpgroups},
                             {"STAGES", stages},
                             {"ROUND_STEPS", std::min<int64_t>(method.sum_steps, 2)},
                         });
  return program;
}

class ManyRows {
 public:
  ManyRows(const Call& call, MixedProduct product, bool rounds_weights)
      : product_(std::move(product)) {
    const Mixed& problem = product_.problem;
    const bool cuts_x = rounds_weights && problem.x.storage == ASSAY_F32;
    const Layout layout = layout_of(call, problem, cuts_x ? ASSAY_F16 : exact_operand(call));
    require(!rounds_weights || layout.coding != Coding::same_float, "has no weights to round");
    // Their weights have more bits than an f32, so they would be rounded twice.
    require(!cuts_x || !call.input(1).quantized(), "needs blocks of weights");
    const Method method(problem, layout, rounds_weights);
    const TileShape tile = tile_for(call, problem, method);
    Program program = program_for(layout, method, tile);
    if (is_large(call, problem))
      program.defines.insert(program.defines.end(),
                             {{"X_STORAGE", problem.x.storage}, {"Y_STORAGE", problem.y_storage}});
    program.defines.insert(
        program.defines.end(),
        {{"BYTES", 0}, {"LANES", run_length}, {"WIDE", 1}, {"GROUP", tile.items()}});
    multiply_ = Kernel(call, program, "packed_many_rows", {tile.items()});
    make_slabs_ = Kernel(call, program, "make_slabs", {warpgroup});

    weights_ = PackedWeights(call, product_, layout);
    routing_ = Routing(call, problem, tile.rows);
    const int64_t slabs = routing_.band_count() * weights_.chunks;
    slabs_ = Buffer(call, slabs * method.slab_bytes(tile.rows));
    slab_grid_ = make_slabs_.grid_for(slabs * tile.rows * chunk_depth / step_depth);
    plan_work(call, tile, method);
  }

  void operator()(const Call& call) const {
    routing_.sort(call, product_);
    make_slabs_(call, slab_grid_, call.input(0), product_.routes.in(call), slabs_, product_.problem,
                weights_.chunks, routing_.sorted(), routing_.bands());
    product_.launch(call, multiply_, {work_.groups}, weights_.units, weights_.strips, slabs_,
                    routing_.sorted(), routing_.bands(), narrowed(routing_.band_count()),
                    work_.schedule, parts_, counters_);
  }

 private:
  void plan_work(const Call& call, const TileShape& tile, const Method& method) {
    const Mixed& problem = product_.problem;
    const int64_t tile_columns = tile.warps() * strip_rows;
    const int64_t tiles = routing_.band_count() * divide_up(problem.columns, tile_columns);
    const int64_t units = device_of(call).compute_units;
    // Which bands of experts are empty shows only in a run, so the device deals out their tiles.
    const int64_t most_groups = problem.experts > 0 ? std::max(tiles, units) : units;
    work_ = fastest_schedule(tiles, weights_.chunks, most_groups, costs_of(tile, method));
    if (work_.shared_tiles() == 0) return;
    const int64_t slots = work_.groups + work_.shared_tiles();
    parts_ = Buffer(call, slots * tile.rows * tile_columns * sizeof(float));
    counters_ = counters_for(call, work_.shared_tiles() * tile.warps());
  }

  MixedProduct product_;
  PackedWeights weights_;
  Routing routing_;
  Kernel make_slabs_;
  Grid slab_grid_;
  Buffer slabs_;
  Kernel multiply_;
  ScheduledWork work_;
  Buffer parts_;
  Buffer counters_;
};

}  // namespace

Run prepare_many_rows(const Call& call, const MixedProduct& product, bool rounds_weights) {
  return ManyRows(call, product, rounds_weights);
}

}  // namespace assay::opencl
