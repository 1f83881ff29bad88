// The product for CPUs, for kernels that bring panels of their own.
#pragma once

#include <functional>

#include "opencl/common/family.h"
#include "opencl/product/problem.h"

namespace assay::opencl {

inline constexpr int64_t panel_width = 16;
// SLICE in panel_packing.cl.
inline constexpr int64_t slice_steps = 256;

// Writes constant weights as floats that lie as [slice, panel, step, column]. Only the last slice
// may be short.
using PanelWriter = std::function<void(const Buffer& panels)>;

plugin::Description describe_panels(const std::string& name, const std::string& op,
                                    uint64_t dtypes);

// `write` is called once, before this returns.
Run prepare_written_panels(const Call& call, const Product& product, const PanelWriter& write);

}  // namespace assay::opencl
