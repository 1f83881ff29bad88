#include "opencl/common/family.h"

namespace assay::opencl {

void add_kernel(plugin::Plugin& plugin, const std::string& op, const std::string& variant,
                uint64_t dtypes, uint32_t traits, const Prepare& prepare) {
  plugin::Description description = {.name = op + "_" + variant,
                                     .op = op,
                                     .dtypes = dtypes,
                                     .target = ASSAY_TARGET_OPENCL,
                                     .traits = traits};
  description.tunables = {{"vectors_per_item", {0, 1, 2, 4, 8, 16, 32}}};
  plugin.add(std::move(description), fitted(prepare));
}

int64_t vectors_per_item(const Call& call, int64_t otherwise) {
  return call.raw().tuning != nullptr && call.tuning(0) > 0 ? call.tuning(0) : otherwise;
}

void require_dtype(const Tensor& tensor, uint64_t dtypes) {
  require((plugin::dtypes(tensor.dtype()) & dtypes) != 0,
          "a tensor has a dtype that this kernel does not take");
  require(!tensor.per_channel(), "a tensor has a scale for each channel");
}

bool same_format(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.scale() == b.scale() && a.zero_point() == b.zero_point() &&
         !a.per_channel() && !b.per_channel();
}

}  // namespace assay::opencl
