#include "opencl/packed/forms.h"

#include <string>

#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/mixed/routing.h"

namespace assay::opencl {
namespace {

// The two forms overlap, and between these counts of rows either may be the faster.
constexpr int64_t fewest_of_many_rows = 5;
constexpr int64_t most_of_few_rows = 32;

MixedProduct packable_product(const Call& call) {
  // The bound of a shorter sum has no room for the tensor cores' truncation.
  constexpr int64_t least_depth = 16;
  require_tensor_cores(call, /*hopper=*/true);
  MixedProduct product = mixed_product_of(call);
  require_dtype(call.output(), float_dtypes);
  require(call.output().size() > 0 && product.problem.depth >= least_depth,
          "needs an output, and a depth of 16 or more");
  return product;
}

Run prepare_mma(const Call& call) {
  const MixedProduct product = packable_product(call);
  // Beside a short launch, the other form's second one counts for more.
  const Mixed& problem = product.problem;
  const bool has_many_weights = int64_t{problem.columns} * problem.depth >= 1 << 24;
  require(sharing_rows(problem) <= most_of_few_rows / (has_many_weights ? 2 : 1),
          "made for few rows");
  return prepare_few_rows(call, product);
}

Prepare wgmma_preparer(bool rounds_weights) {
  return [rounds_weights](const Call& call) {
    const MixedProduct product = packable_product(call);
    require(sharing_rows(product.problem) >= fewest_of_many_rows, "made for many rows");
    return prepare_many_rows(call, product, rounds_weights);
  };
}

}  // namespace

void add_packed_products(plugin::Plugin& plugin) {
  for (const std::string op : {"fully_connected", "matmul_nbits", "expert_matmul"}) {
    const auto add = [&](const std::string& variant, uint64_t dtypes, const std::string& contract,
                         const Prepare& prepare) {
      plugin::Description description = describe(op + "_packed_" + variant, op, dtypes);
      description.alignment = 16;
      description.contract = contract;
      plugin.add(description, fitted(prepare));
    };
    add("mma", float_dtypes, "", prepare_mma);
    add("wgmma", float_dtypes, "", wgmma_preparer(/*rounds_weights=*/false));
    add("rounded", plugin::dtypes(ASSAY_F16, ASSAY_BF16), "rounds=weights",
        wgmma_preparer(/*rounds_weights=*/true));
    add("f16", plugin::dtypes(ASSAY_F32), "operands=f16", wgmma_preparer(/*rounds_weights=*/true));
  }
}

}  // namespace assay::opencl
