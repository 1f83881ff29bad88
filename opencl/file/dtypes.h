// Dtypes as a bare .cl file names and sees them.
#pragma once

#include <array>
#include <assay/plugin.hpp>
#include <string_view>

namespace assay::opencl_file {

// In the order of AssayDType.
inline constexpr std::array<std::string_view, ASSAY_S2 + 1> dtype_names = {"f32",
                                                                           "f16",
                                                                           "bf16",
                                                                           "u8",
                                                                           "s8",
                                                                           "u16",
                                                                           "s16",
                                                                           "u32",
                                                                           "s32",
                                                                           "s64",
                                                                           "bool",
                                                                           "qasymm8",
                                                                           "qasymm8_signed",
                                                                           "qsymm8",
                                                                           "qasymm16",
                                                                           "qsymm16",
                                                                           "q4_0",
                                                                           "q4_1",
                                                                           "q5_0",
                                                                           "q5_1",
                                                                           "q8_0",
                                                                           "q2_k",
                                                                           "q3_k",
                                                                           "q4_k",
                                                                           "q5_k",
                                                                           "q6_k",
                                                                           "iq4_nl",
                                                                           "mxfp4",
                                                                           "nvfp4",
                                                                           "f8e4m3",
                                                                           "f8e5m2",
                                                                           "u4",
                                                                           "s4",
                                                                           "u2",
                                                                           "s2"};

constexpr uint64_t dtypes_between(AssayDType first, AssayDType last) {
  return 2 * plugin::dtypes(last) - plugin::dtypes(first);
}

inline constexpr uint64_t block_dtypes = dtypes_between(ASSAY_Q4_0, ASSAY_NVFP4);
// In a kernel's mask, these also stand for the cases whose weight has them.
inline constexpr uint64_t weight_formats = block_dtypes | dtypes_between(ASSAY_U4, ASSAY_S2);
// OpenCL C has no type for these, so a kernel decodes their bytes.
inline constexpr uint64_t narrow_dtypes = dtypes_between(ASSAY_Q4_0, ASSAY_S2);

constexpr bool is_among(AssayDType dtype, uint64_t dtypes) {
  return (plugin::dtypes(dtype) & dtypes) != 0;
}

constexpr std::string_view dtype_name(AssayDType dtype) { return dtype_names.at(dtype); }

// The OpenCL C type in which a dtype is stored.
constexpr std::string_view storage_type(AssayDType dtype) {
  constexpr std::array<std::string_view, ASSAY_Q4_0> types = {
      "float", "half", "ushort", "uchar", "char", "ushort", "short",  "uint",
      "int",   "long", "uchar",  "uchar", "char", "char",   "ushort", "short"};
  return is_among(dtype, narrow_dtypes) ? "uchar" : types.at(dtype);
}

}  // namespace assay::opencl_file
