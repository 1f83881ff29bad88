// The host side of tensor_cores.cl.
#include "opencl/product/tensor_cores.h"

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/plan.h"
#include "opencl/product/tiling.h"

namespace assay::opencl {
namespace {

// Here a tiling's depth and times count bytes of depth.
struct Variant {
  Tiling tiling;
  int64_t warps_across;
  int64_t stages;
};

constexpr std::array<Variant, 4> mma_variants = {{
    {{16, 64, 128, 128, 5, 1, 1.4, 100}, 4, 4},
    {{64, 64, 128, 128, 4, 1.9, 2.7, 600}, 2, 3},
    {{128, 64, 64, 128, 3, 3.3, 5.5, 1050}, 2, 3},
    {{128, 128, 64, 128, 2, 5, 7.2, 2500}, 2, 3},
}};

constexpr std::array<Variant, 4> wgmma_variants = {{
    {{64, 64, 128, 128, 3, 1.7, 1.9, 500}, 1, 4},
    {{128, 64, 128, 128, 3, 2.6, 2.9, 900}, 1, 3},
    {{128, 128, 128, 128, 2, 3.6, 4.3, 1800}, 1, 3},
    {{128, 128, 128, 256, 2, 3.6, 3.9, 1500}, 1, 3},
}};

std::span<const Variant> variants_for(bool hopper) {
  if (hopper) return wgmma_variants;
  return mma_variants;
}

int32_t aligned_run(const Operand& operand) {
  int32_t run = 8;
  while (!divides_into(operand, run)) run /= 2;
  return run;
}

// Unaligned matrices of 16 bits can be read in shorter runs. That beats copying them first if
// the product is small, or if few tiles read each element.
bool gathers_elements(const Problem& problem) {
  constexpr double small_product = 0x1p29;
  constexpr int64_t few_tiles = 256;
  const bool has_window =
      problem.a.layout == Layout::patches || problem.b.height * problem.b.width != 1;
  if (is_quantized(problem) || has_window || problem.a.layout == Layout::along_rows) return false;
  const bool reads_a_seldom = divides_into(problem.a, 8) || problem.columns <= few_tiles;
  const bool reads_b_seldom = divides_into(problem.b, 8) || problem.rows <= few_tiles;
  return (reads_a_seldom && reads_b_seldom) ||
         1.0 * problem.batches * problem.rows * problem.columns * problem.depth < small_product;
}

// Chunks of 16 bytes along the depth can be copied, and along b's rows if they have 16 bits.
Repacking repacking_for(const Problem& problem) {
  if (gathers_elements(problem)) return {};
  const int64_t chunk = 16 / element_bytes(problem.a);
  return {problem.a.layout == Layout::along_rows || !divides_into(problem.a, chunk),
          (problem.b.layout == Layout::along_rows && is_quantized(problem)) ||
              !divides_into(problem.b, chunk)};
}

class TensorCores {
 public:
  static void require_support(const Call& call, bool hopper) {
    require_tensor_cores(call, hopper);
    if (!call.input(0).quantized()) require_16_bits_throughout(call);
  }

  TensorCores(const Call& call, const Product& product, bool hopper)
      : plan_(call, product, repacking_for(product.problem)) {
    Problem& problem = plan_.problem();
    problem.a.aligned = aligned_run(problem.a);
    problem.b.aligned = aligned_run(problem.b);
    problem.finish.aligned = problem.columns % 4 == 0 ? 1 : 0;
    Problem in_bytes = problem;
    in_bytes.depth = narrowed(problem.depth * element_bytes(problem.a));
    std::vector<Tiling> tilings;
    for (const Variant& variant : variants_for(hopper)) tilings.push_back(variant.tiling);
    const TileChoice choice = choose_tile(call, in_bytes, tilings);
    const Variant& variant = variants_for(hopper)[choice.tiling];
    const Tiling& tiling = variant.tiling;
    plan_.split(call, choice.splits, tiling.depth / element_bytes(problem.a));
    grid_ = {plan_.tiles(tiling.rows, tiling.columns)};

    Program program = {.file = "product/tensor_cores.cl",
                       .defines = plan_.specialization(plan_.worth_specializing(call)),
                       .hopper = hopper,
                       .has_ptx_memory = true};
    program.defines.insert(program.defines.end(),
                           {{"HOPPER", hopper ? 1 : 0},
                            {"TILE_ROWS", tiling.rows},
                            {"TILE_COLUMNS", tiling.columns},
                            {"ROW_BYTES", tiling.depth},
                            {"STAGES", variant.stages},
                            {"WARPS_DOWN", tiling.items / 32 / variant.warps_across},
                            {"WARPS_ACROSS", variant.warps_across}});
    kernel_ = Kernel(call, program, "product_tensor_cores", {tiling.items});
  }

  void run(const Call& call) const { plan_.launch(call, kernel_, grid_, plan_.b(call)); }

 private:
  Plan plan_;
  Grid grid_;
  Kernel kernel_;
};

}  // namespace

void add_tensor_core_products(plugin::Plugin& plugin) {
  for (const bool hopper : {false, true}) {
    plugin::Description description =
        describe(hopper ? "wgmma" : "mma", "", layer_dtypes & ~plugin::dtypes(ASSAY_F32));
    description.alignment = 16;
    description.tunables = tiling_tunables(variants_for(hopper).size());
    add_product_kernels<TensorCores>(plugin, description, hopper);
  }
  add_tma_products(plugin);
  add_few_channels(plugin);
}

}  // namespace assay::opencl
