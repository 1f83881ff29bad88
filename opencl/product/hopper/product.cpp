// The host side of product.cl.
#include "opencl/layer/variants.h"
#include "opencl/product/hopper/launch.h"
#include "opencl/product/tensor_cores.h"

namespace assay::opencl {
namespace {

void require_support(const Call& call) {
  require_tensor_cores(call, /*hopper=*/true);
  require(has_tensor_maps(device_of(call)), "needs driver 570 or later");
  require_16_bits_throughout(call);
  require(call.input(0).size() > 0 && call.input(1).size() > 0 && call.output().size() > 0,
          "the copy engine takes no empty tensor");
}

auto prepare(const Call& call) {
  require_support(call);
  const hopper::Convolution convolution = hopper::convolution_of(call);
  const hopper::Tile tile = hopper::choose_tile(call, hopper::workload_of(convolution));
  const hopper::Launch launch(call, convolution, tile);
  return [a = convolution.a, b = convolution.b, launch](const Call& each_run) {
    launch(each_run, a.for_run(each_run), b.for_run(each_run));
  };
}

}  // namespace

void add_tma_products(plugin::Plugin& plugin) {
  for (const std::string op : {"matmul", "fully_connected", "conv2d", "conv2d_transpose"}) {
    plugin::Description description =
        describe(op + "_tma", op, plugin::dtypes(ASSAY_F16, ASSAY_BF16));
    description.alignment = 16;
    description.tunables = hopper::tile_tunables();
    plugin.add(description, fitted(prepare));
  }
}

}  // namespace assay::opencl
