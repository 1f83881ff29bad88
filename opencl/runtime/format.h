// Dtypes as the kernels see them.
#pragma once

#include <assay/plugin.hpp>
#include <cstdint>
#include <string>
#include <utility>

namespace assay::opencl {

inline constexpr uint64_t float_dtypes = plugin::dtypes(ASSAY_F32, ASSAY_F16, ASSAY_BF16);
inline constexpr uint64_t q8_dtypes = plugin::dtypes(ASSAY_QASYMM8, ASSAY_QASYMM8_SIGNED);
inline constexpr uint64_t quantized_dtypes =
    q8_dtypes | plugin::dtypes(ASSAY_QSYMM8, ASSAY_QASYMM16, ASSAY_QSYMM16);
inline constexpr uint64_t s32_dtype = plugin::dtypes(ASSAY_S32);
// All but the block formats, the packed integers and the 8-bit floats.
inline constexpr uint64_t core_dtypes = (plugin::dtypes(ASSAY_QSYMM16) << 1) - 1;

inline bool has_dtype(const plugin::Tensor& tensor, uint64_t dtypes) {
  return (plugin::dtypes(tensor.dtype()) & dtypes) != 0;
}

// How a dtype lies in memory: F32 to S64 in prelude.cl. A quantized dtype is its integer type.
constexpr int32_t storage_of(AssayDType dtype) {
  switch (dtype) {
    case ASSAY_BOOL:
    case ASSAY_QASYMM8:
      return ASSAY_U8;
    case ASSAY_QASYMM8_SIGNED:
    case ASSAY_QSYMM8:
      return ASSAY_S8;
    case ASSAY_QASYMM16:
      return ASSAY_U16;
    case ASSAY_QSYMM16:
      return ASSAY_S16;
    default:
      return dtype;
  }
}

// Format in prelude.cl.
struct Format {
  int32_t storage;
  int32_t zero_point;
  float scale;
  float inverse_scale;
};

inline Format format_of(const plugin::Tensor& tensor, int64_t channel = 0) {
  const float scale = tensor.scale(channel);
  return {storage_of(tensor.dtype()), tensor.zero_point(channel), scale, 1 / scale};
}

inline plugin::Description describe(std::string name, std::string op, uint64_t dtypes,
                                    uint32_t traits = 0) {
  return {std::move(name), std::move(op), dtypes, ASSAY_TARGET_OPENCL, traits};
}

}  // namespace assay::opencl
