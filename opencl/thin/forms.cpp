// The host sides of fma.cl and mma.cl.
#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/thin/problem.h"

namespace assay::opencl {
namespace {

constexpr int64_t warp = 32;

// Small cases share programs, whose sizes suit none in particular.
ThinPlan fma_plan(const Call& call, const ThinProduct& product) {
  constexpr int64_t local_bytes_per_item = 72;
  constexpr int64_t slab_floats_per_item = 16;
  constexpr int64_t most_sums = 64;
  constexpr int64_t line_vectors = 8;
  constexpr int64_t sector_vectors = 2;
  const int64_t wanted_items = device_of(call).oclgrind ? 64 : 256;
  const int64_t group = limits_of(call).group_of(wanted_items, local_bytes_per_item);
  require(group >= warp, "needs work-groups of 32");

  const ThinOperand& many = product.thin().many;
  const int64_t depth = product.problem().depth;
  const int64_t vector = vector_bytes / many.element_bytes();
  int64_t rows = 4;
  int64_t loads = 4;
  if (is_large(call, product.problem())) {
    const auto lines = static_cast<uint32_t>(product.thin().few.lines);
    rows = std::min<int64_t>(std::bit_ceil(lines), most_sums / vector);
    if (rows < 8) loads = 8;
  }
  // Whether registers hold the blocks of two turns.
  const bool loads_ahead = rows >= 8 || (rows <= 2 && many.is_along_depth());
  ThinPlan plan = {.name = "fma",
                   .defines = {{"LOADS", loads}, {"AHEAD", loads_ahead}},
                   .group_items = group,
                   .worker_items = 1,
                   .rows = rows,
                   .block_columns = loads,
                   .block_depth = vector,
                   .items_per_unit = rows <= 2 ? 1024 : 512};
  if (many.is_along_depth()) {
    plan.least_team = depth >= 4 * warp * vector ? warp : line_vectors;
    // A tile keeps twice as many columns as rows, since it reads those rows whole.
    plan.filling_team = std::max(group * loads / 2 / rows, warp);
  } else {
    std::swap(plan.block_columns, plan.block_depth);
    // A short launch gains more from narrow tiles, which need no splits, than from whole lines.
    constexpr int64_t short_launch_bytes = 6 << 20;
    const bool is_short = many.lines * depth * many.element_bytes() <= short_launch_bytes;
    plan.filling_team = group / (is_short ? sector_vectors : line_vectors);
  }
  // A team's turn must fit in the slab.
  plan.most_team = std::min(group, slab_floats_per_item * group / rows / plan.block_depth);
  return plan;
}

ThinPlan mma_plan(const Call& call, const ThinProduct& product) {
  constexpr int64_t warps = 8;
  constexpr int64_t strip_columns = 16;
  constexpr int64_t strip_turn = 128;  // the depth of a turn, with one strip
  constexpr int64_t mma_rows = 8;
  const Mixed& problem = product.problem();
  const Thin& thin = product.thin();
  ThinPlan plan = {.name = "mma",
                   .group_items = warps * warp,
                   .worker_items = warp,
                   .rows = 2 * mma_rows,
                   .filling_team = warps,
                   .most_team = warps,
                   .items_per_unit = 512};
  const bool has_own_program = is_large(call, problem);
  if (has_own_program && thin.few.lines <= mma_rows) plan.rows = mma_rows;
  int64_t strips = 4;
  if (thin.many.is_along_depth()) plan.least_team = 2;
  if (has_own_program && thin.many.is_along_depth()) {
    // Narrower blocks make more tiles. Each reads all the rows, so more rows want fewer tiles.
    int64_t wanted_tiles = 3 * device_of(call).compute_units / 2;
    if (plan.rows > mma_rows) {
      wanted_tiles /= 2;
      plan.items_per_unit = 384;
    }
    const int64_t all_strips = problem.batches * divide_up(thin.many.lines, strip_columns);
    const auto fills_turn = [&](int64_t count) { return problem.depth >= strip_turn / count; };
    while (strips > 1 && all_strips < strips * wanted_tiles && fills_turn(strips / 2)) strips /= 2;
    // Local memory has room for the sums of twice the rows in half the columns.
    if (thin.few.lines > plan.rows) {
      plan.rows *= 2;
      strips = std::min<int64_t>(strips, 2);
    }
  }
  plan.defines = {{"A_STORAGE", thin.many.storage}, {"STRIPS", strips}};
  plan.block_columns = strips * strip_columns;
  plan.block_depth = strip_turn / strips;
  return plan;
}

bool suits_mma(const ThinProduct& product) {
  // The bound of a shorter sum has no room for the tensor cores' truncation.
  constexpr int64_t least_depth = 16;
  const Thin& thin = product.thin();
  return thin.few.storage == thin.many.storage && thin.many.storage != ASSAY_F32 &&
         product.problem().depth >= least_depth;
}

Run prepare_fma(const Call& call) {
  ThinProduct product(call);
  const bool has_faster_kernel = device_of(call).compute_capability >= 80 && suits_mma(product) &&
                                 product.thin().few.lines > 2 && is_large(call, product.problem());
  require(!has_faster_kernel, "the kernel on tensor cores takes this");
  product.plan(call, fma_plan(call, product));
  return product;
}

Run prepare_mma(const Call& call) {
  require_tensor_cores(call, /*hopper=*/false);
  ThinProduct product(call);
  require(suits_mma(product), "needs operands of one dtype, and a depth of 16 or more");
  product.plan(call, mma_plan(call, product));
  return product;
}

}  // namespace

void add_thin_products(plugin::Plugin& plugin) {
  for (const std::string op : {"fully_connected", "matmul", "expert_matmul"}) {
    const auto add = [&](const std::string& variant, uint64_t dtypes, const Prepare& prepare) {
      plugin::Description description = describe(op + "_" + variant, op, dtypes);
      description.alignment = 16;
      plugin.add(description, fitted(prepare));
    };
    add("thin_fma", float_dtypes, prepare_fma);
    add("thin_mma", plugin::dtypes(ASSAY_F16, ASSAY_BF16), prepare_mma);
  }
}

}  // namespace assay::opencl
