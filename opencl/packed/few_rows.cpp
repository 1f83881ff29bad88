// The host side of few_rows.cl.
#include <algorithm>
#include <bit>
#include <utility>

#include "opencl/mixed/routing.h"
#include "opencl/mixed/splits.h"
#include "opencl/nvidia/compute_unit.h"
#include "opencl/packed/forms.h"

namespace assay::opencl {
namespace {

constexpr int64_t warp = 32;
constexpr int64_t most_warps = 16;
constexpr int64_t least_registers = 128;
constexpr int64_t most_registers = 248;

struct TileShape {
  int64_t rows;
  int64_t strips;
  int64_t warps;
};

// The rows that the program has room for. Those of f32 fill one, two or three tiles of 8 lines.
int64_t tile_rows(const Mixed& problem) {
  int64_t rows = problem.rows;
  if (problem.experts > 0) {
    // Where few slots share an expert, sorting them would cost more than it saves.
    if (2 * problem.batches <= problem.experts || problem.batches <= 2) return 1;
    rows = std::min<int64_t>(problem.batches, 2 * sharing_rows(problem) + 2);
  }
  if (rows <= 2) return rows;
  if (parts_of_x(problem) > 1) return divide_up(rows, 5) == divide_up(rows, 8) ? 5 : 8;
  return std::min<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows)), 16);
}

int64_t working_bands(const Mixed& problem, int64_t rows) {
  if (problem.experts == 0) return divide_up(problem.rows, rows);
  return std::max<int64_t>(divide_up(problem.batches, rows),
                           std::min(problem.batches, problem.experts));
}

// Of a work-item, with some to spare.
int64_t needed_registers(const Mixed& problem, const Layout& layout, const TileShape& tile) {
  constexpr int64_t for_addresses_and_decoding = 26;
  const int64_t tiles = divide_up(tile.rows * parts_of_x(problem), 8);
  const int64_t for_totals = layout.has_offsets() ? 2 * chunk_depth / layout.span : 0;
  const int64_t for_rows = parts_of_x(problem) > 1 ? 5 * tile.rows : tile.rows / 2;
  const int64_t for_a_strip = 2 * (layout.code_bits + layout.note_words) + 4 * tiles;
  const int64_t all =
      for_addresses_and_decoding + (16 + for_totals) * tiles + for_rows + tile.strips * for_a_strip;
  return std::clamp<int64_t>(round_up(all + all / 4, 8), least_registers, most_registers);
}

TileShape tile_for(const Call& call, const Mixed& problem, const Layout& layout) {
  // Small cases share programs.
  if (!is_large(call, problem)) return {.rows = 5, .strips = 1, .warps = 4};
  TileShape tile = {.rows = tile_rows(problem), .strips = most_warp_strips, .warps = 4};
  const int64_t units = device_of(call).compute_units;
  const int64_t strips = working_bands(problem, tile.rows) * divide_up(problem.columns, strip_rows);
  // Two strips share the work on x, if that leaves enough tiles.
  if (2 * strips < 3 * units || layout.code_bits > 8) tile.strips = 1;
  // The warps of all tiles should run at once.
  const int64_t chunks = divide_up(problem.depth, chunk_depth);
  const int64_t warps_of_a_unit = unit_registers / warp / needed_registers(problem, layout, tile);
  const int64_t room = warps_of_a_unit / divide_up(strips, tile.strips * units);
  while (2 * tile.warps <= std::min<int64_t>(room, most_warps) && tile.warps < chunks)
    tile.warps *= 2;
  return tile;
}

Program program_for(const Call& call, const Mixed& problem, const Layout& layout,
                    const TileShape& tile) {
  Program program = {
      .file = "packed/few_rows.cl", .defines = layout.defines(), .has_ptx_memory = true};
  bool is_aligned = problem.depth % 8 == 0;
  if (is_large(call, problem)) {
    program.hopper = true;
    program.registers = needed_registers(problem, layout, tile);
  } else {
    // Small cases of any depth share programs, which are assembled only once.
    is_aligned = has_dtype(call.input(1), block_dtypes);
  }
  // Folding takes four instructions for each step, which only the shortest groups repay.
  const bool folds = layout.can_fold() && layout.span == step_depth;
  program.defines.insert(
      program.defines.end(),
      {{"HOPPER", program.hopper},
       {"X_STORAGE", problem.x.storage},
       {"X_IS_ALIGNED", is_aligned},
       {"SCALING", static_cast<int32_t>(folds ? ScalesOf::chunks : ScalesOf::groups)},
       {"ROWS", tile.rows},
       {"STRIPS", tile.strips}});
  return program;
}

class FewRows {
 public:
  FewRows(const Call& call, MixedProduct product) : product_(std::move(product)) {
    Mixed& problem = product_.problem;
    const Layout layout = layout_of(call, problem, exact_operand(call));
    const TileShape tile = tile_for(call, problem, layout);
    const Program program = program_for(call, problem, layout, tile);
    multiply_ = split_for_runs(call, tile.warps * warp).kernel(call, program, "packed_few_rows");

    weights_ = PackedWeights(call, product_, layout);
    routing_ = Routing(call, problem, tile.rows);
    const int64_t across = divide_up(problem.columns, tile.strips * strip_rows);
    const int64_t tiles = routing_.band_count() * across;
    const int64_t working_tiles = working_bands(problem, tile.rows) * across;
    split_turns(call, device_of(call).compute_units / working_tiles, tile.warps * chunk_depth,
                problem);
    splits_ = SplitSums(call, problem, tiles);
    grid_ = {narrowed(tiles), problem.splits};
  }

  void operator()(const Call& call) const {
    routing_.sort(call, product_);
    product_.launch(call, multiply_, grid_, weights_.units, weights_.strips, weights_.chunks,
                    routing_.sorted(), routing_.bands(), Divisor(routing_.band_count()),
                    splits_.partials(), splits_.counters());
  }

 private:
  MixedProduct product_;
  PackedWeights weights_;
  Routing routing_;
  SplitSums splits_;
  Kernel multiply_;
  Grid grid_;
};

}  // namespace

Run prepare_few_rows(const Call& call, const MixedProduct& product) {
  return FewRows(call, product);
}

}  // namespace assay::opencl
