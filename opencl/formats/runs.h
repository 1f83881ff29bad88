// The host side of runs.cl: the dtypes that only it decodes, and how its programs are built.
#pragma once

#include "opencl/common/split.h"

namespace assay::opencl {

inline constexpr uint64_t block_dtypes =
    2 * plugin::dtypes(ASSAY_NVFP4) - plugin::dtypes(ASSAY_Q4_0);
inline constexpr uint64_t f8_dtypes = plugin::dtypes(ASSAY_F8E4M3, ASSAY_F8E5M2);
inline constexpr uint64_t packed_dtypes = plugin::dtypes(ASSAY_U4, ASSAY_S4, ASSAY_U2, ASSAY_S2);
inline constexpr uint64_t any_float_dtypes = float_dtypes | f8_dtypes;

inline constexpr int32_t run_length = 16;
// The storage type of an input that the case leaves out.
inline constexpr int32_t absent = -1;

inline Split split_for_runs(const Call& call, int64_t group) {
  return {.gpu = device_of(call).gpu,
          .bytes = 0,
          .lanes = run_length,
          .group = static_cast<int32_t>(group),
          .wide = true};
}

// A kernel of program.cl.
inline Kernel format_kernel(const Call& call, const std::string& name) {
  const Split split = split_for_runs(call, split_for_any_dtype(call).group);
  return split.kernel(call, {"formats/program.cl"}, name);
}

}  // namespace assay::opencl
