// For kernels whose work-items share nothing, and whose one program serves every dtype.
#pragma once

#include <string>

#include "opencl/common/family.h"

namespace assay::opencl {

class ItemKernel {
 public:
  ItemKernel(const Call& call, const std::string& file, const std::string& name)
      : kernel_(call, {file}, name, {limits_of(call).group_of(device_of(call).gpu ? 64 : 16)}) {}

  // The kernel's first parameter is the number of items. It must leave those past it idle.
  template <typename... Arguments>
  void operator()(const Call& call, int64_t items, const Arguments&... arguments) const {
    kernel_(call, kernel_.grid_for(items), items, arguments...);
  }

 private:
  Kernel kernel_;
};

// Adds the kernel OP_VARIANT, which has no tunable.
inline void add_untuned(plugin::Plugin& plugin, const std::string& op, const std::string& variant,
                        uint64_t dtypes, uint32_t traits, const Prepare& prepare) {
  plugin.add(describe(op + "_" + variant, op, dtypes, traits), fitted(prepare));
}

}  // namespace assay::opencl
