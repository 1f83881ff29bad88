// How a family of ops registers its kernels.
#pragma once

#include <functional>
#include <string>

#include "opencl/runtime/fitting.h"
#include "opencl/runtime/format.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

using Run = std::function<void(const Call&)>;
using Prepare = std::function<Run(const Call&)>;

inline constexpr uint64_t real_dtypes = float_dtypes | q8_dtypes;

// Adds the kernel OP_VARIANT. Its one tunable is the vectors that a work-item takes on a GPU.
void add_kernel(plugin::Plugin& plugin, const std::string& op, const std::string& variant,
                uint64_t dtypes, uint32_t traits, const Prepare& prepare);

// The tuned value, or `otherwise` if there is none.
int64_t vectors_per_item(const Call& call, int64_t otherwise);

// Declines a tensor of another dtype, or one with a scale for each channel.
void require_dtype(const Tensor& tensor, uint64_t dtypes);

// Whether equal bits mean equal values in both.
bool same_format(const Tensor& a, const Tensor& b);

inline int32_t bytes_of(const Tensor& tensor) {
  return static_cast<int32_t>(plugin::element_bytes(tensor.dtype()));
}

inline int axis_of(const Call& call) { return static_cast<int>(call.integer("axis")); }

inline float real_parameter(const Call& call, std::string_view name) {
  return static_cast<float>(call.real(name));
}

}  // namespace assay::opencl
