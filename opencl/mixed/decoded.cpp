// Many rows on a CPU: prepare decodes the weights to f32, and the product of plain floats runs on
// them. Decoding in each run would cost as much as many rows do.
#include <string>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/mixed/forms.h"
#include "opencl/product/panels.h"
#include "opencl/runtime/fitting.h"

namespace assay::opencl {
namespace {

void decode_panels(const Call& call, const MixedProduct& mixed, const Buffer& panels) {
  const Mixed& problem = mixed.problem;
  const Kernel kernel =
      split_for_runs(call, /*group=*/1).kernel(call, {"mixed/decoded.cl"}, "decode_panels");
  const Grid grid = {divide_up(problem.columns, panel_width) *
                     divide_up(problem.depth, slice_steps)};
  kernel(call, grid, call.input(1), mixed.scales.in(call), mixed.zero_points.in(call), panels,
         problem, static_cast<int32_t>(slice_steps));
}

Run prepare_decoded_panels(const Call& call) {
  require_cpu(call);
  const MixedProduct mixed = mixed_product_of(call);
  require(!has_dtype(call.input(1), float_dtypes), "other kernels take these floats");
  const Finish finish = finish_of_decoded_weights(call);
  if (call.output().size() == 0) return [](const Call&) {};
  // A few are better served by the weights as they are stored, which are far smaller.
  require(!suits_streaming(mixed.problem), "another kernel takes so few rows");
  return prepare_written_panels(call, products_of(call, finish).front(),
                                [&](const Buffer& panels) { decode_panels(call, mixed, panels); });
}

}  // namespace

void add_decoded_products(plugin::Plugin& plugin) {
  for (const std::string op : {"fully_connected", "matmul_nbits"}) {
    plugin.add(describe_panels(op + "_decoded_panels", op, float_dtypes),
               fitted(prepare_decoded_panels));
  }
}

}  // namespace assay::opencl
