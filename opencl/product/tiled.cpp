// The host side of tiled.cl.
#include <limits>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/plan.h"
#include "opencl/product/tiling.h"

namespace assay::opencl {
namespace {

struct Variant {
  Tiling tiling;
  int64_t item_columns;
};

// The first five go from small to large, and the rest are for few columns.
constexpr std::array<Variant, 7> variants = {{
    {{32, 32, 16, 64, 12, 9.4, 32, 100}, 4},
    {{16, 128, 16, 128, 5, 17.3, 37, 310}, 4},
    {{64, 64, 16, 128, 4, 27.4, 45, 620}, 4},
    {{128, 64, 16, 128, 3, 46, 66, 1520}, 8},
    {{128, 128, 8, 128, 2, 89, 112, 3200}, 8},
    {{128, 32, 16, 128, 4, 29, 48, 640}, 4},
    {{128, 16, 16, 128, 5, 18, 38, 330}, 4},
}};

// It keeps 128 sums in a work-item, which only NVIDIA has room for.
constexpr size_t largest_variant = 4;

// Halves the tile and its group, and leaves each work-item the sums that it had.
void halve(Variant& variant) {
  Tiling& tiling = variant.tiling;
  const int64_t items_across = tiling.columns / variant.item_columns;
  const int64_t items_down = tiling.items / items_across;
  if (items_down >= items_across) {
    tiling.rows /= 2;
  } else {
    tiling.columns /= 2;
  }
  tiling.items /= 2;
  tiling.resident *= 2;
  tiling.step_time /= 2;
  tiling.tile_time /= 2;
}

Variant shrunk_to(const Limits& limits, Variant variant) {
  constexpr int64_t least_depth = 4;
  constexpr int64_t most_fetched_by_an_item = 16;
  Tiling& tiling = variant.tiling;
  const auto slices_fit = [&](int64_t depth) {
    return limits.has_local_room(8 * depth * (tiling.rows + tiling.columns + 8));
  };
  const auto registers_suffice = [&](int64_t depth) {
    return depth * std::max(tiling.rows, tiling.columns) <= most_fetched_by_an_item * tiling.items;
  };
  while (tiling.items > 1 && (tiling.items > limits.group_items || !slices_fit(least_depth))) {
    halve(variant);
  }
  while (tiling.depth > least_depth &&
         !(slices_fit(tiling.depth) && registers_suffice(tiling.depth))) {
    tiling.depth /= 2;
  }
  return variant;
}

class Tiled {
 public:
  static void require_support(const Call& call) { require_gpu(call); }

  Tiled(const Call& call, const Product& product) : plan_(call, product, {}) {
    std::vector<Tiling> tilings;
    for (const Variant& variant : variants) {
      tilings.push_back(shrunk_to(limits_of(call), variant).tiling);
    }
    if (!device_of(call).nvidia && call.tuning(0) == 0) {
      tilings[largest_variant].tile_time = std::numeric_limits<double>::infinity();
    }
    const TileChoice choice = choose_tile(call, plan_.problem(), tilings);
    variant_ = shrunk_to(limits_of(call), variants[choice.tiling]);
    plan_.split(call, choice.splits, variant_.tiling.depth);
    kernels_ = ByAlignment([&](bool aligned) {
      set_alignment(aligned);
      return build(call);
    });
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call);
    set_alignment(aligned);
    const Grid grid = {plan_.tiles(variant_.tiling.rows, variant_.tiling.columns)};
    plan_.launch(call, kernels_.get(aligned), grid, plan_.b(call));
  }

 private:
  void set_alignment(bool aligned) {
    Problem& problem = plan_.problem();
    problem.a.aligned = aligned && divides_into(problem.a, 4) ? 1 : 0;
    problem.b.aligned = aligned && divides_into(problem.b, 4) ? 1 : 0;
    problem.finish.aligned = aligned && problem.columns % 4 == 0 ? 1 : 0;
  }

  Kernel build(const Call& call) const {
    const Problem& problem = plan_.problem();
    const Tiling& tiling = variant_.tiling;
    Program program = {"product/tiled.cl"};
    if (plan_.worth_specializing(call)) program.defines = plan_.specialization(true);
    program.defines.insert(
        program.defines.end(),
        {{"QUANTIZED", is_quantized(problem) ? 1 : 0},
         {"TILE_ROWS", tiling.rows},
         {"TILE_COLUMNS", tiling.columns},
         {"TILE_DEPTH", tiling.depth},
         {"ITEM_ROWS", tiling.rows * tiling.columns / tiling.items / variant_.item_columns},
         {"ITEM_COLUMNS", variant_.item_columns}});
    return {call, program, "product_tiled", {tiling.items}};
  }

  Plan plan_;
  Variant variant_ = {};
  ByAlignment kernels_;
};

}  // namespace

void add_tiled_products(plugin::Plugin& plugin) {
  plugin::Description description = describe("tiled", "", layer_dtypes);
  description.tunables = tiling_tunables(variants.size());
  add_product_kernels<Tiled>(plugin, description);
}

}  // namespace assay::opencl
