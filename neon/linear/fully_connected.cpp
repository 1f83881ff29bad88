#include "neon/families.h"
#include "neon/gemm/small_product.h"
#include "neon/gemm/variants.h"

namespace assay::neon {
namespace {

Run prepare_fully_connected(const Call& call, const Microkernel& microkernel) {
  const Tensor w = call.input(1);
  const ProductShape shape{1, call.input(0).dim(0), w.dim(1), w.dim(0)};
  Layer layer(call, microkernel.operand, shape.depth);
  if (call.output().size() == 0) return do_nothing;

  const Product product(microkernel, shape, call.threads());
  Buffer panels(product.panel_count(), panel_bytes(microkernel, shape.depth));
  const Source weights{w.data<const std::byte>(), shape.depth * layer.weights.from_bytes()};
  pack_panels(microkernel, layer, {weights, true, shape.depth, shape.columns}, 0, panels, 0);
  if (is_small_product(microkernel, layer, shape)) {
    call.report_workspace(panels.bytes());
    return [&microkernel, shape, layer = std::move(layer),
            panels = std::move(panels)](const Call& each) {
      run_small_product(microkernel, layer, shape, each.input(0).data<const std::byte>(), panels,
                        each.output().data<std::byte>());
    };
  }
  Buffer scratch(call.threads(), product.scratch_bytes());
  call.report_workspace(panels.bytes() + scratch.bytes());

  return [shape, product, layer = std::move(layer), panels = std::move(panels),
          scratch = std::move(scratch)](const Call& each) mutable {
    const Source x{each.input(0).data<const std::byte>(), shape.depth * layer.input.from_bytes()};
    const Target y{each.output().data<std::byte>(), shape.columns * layer.result.to_bytes()};
    product.run(layer,
                {.stored_rows = [&](int64_t) { return x; },
                 .panel = [&](int64_t, int64_t index, int) { return panels[index]; },
                 .output = [&](int64_t, int64_t row) { return y.at(row); },
                 .panel_stride = panels.stride()},
                scratch);
  };
}

}  // namespace

void add_fully_connected_kernels(Plugin& plugin) {
  for (const Variant& variant : matrix_variants()) {
    add_kernel(plugin, variant.describe("fully_connected", "fully_connected"),
               [variant](const Call& call) {
                 return prepare_fully_connected(call, *variant.microkernel);
               });
  }
}

}  // namespace assay::neon
