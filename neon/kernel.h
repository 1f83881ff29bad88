// What every kernel of the neon backend is made of.
#pragma once

#include <assay/plugin.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace assay::neon {

using plugin::Call;
using plugin::Description;
using plugin::dtypes;
using plugin::element_bytes;
using plugin::Plugin;
using plugin::require;
using plugin::Tensor;

inline constexpr uint64_t float_dtypes = dtypes(ASSAY_F32, ASSAY_F16, ASSAY_BF16);
inline constexpr uint64_t q8_dtypes = dtypes(ASSAY_QASYMM8, ASSAY_QASYMM8_SIGNED);
inline constexpr uint64_t quantized_dtypes =
    q8_dtypes | dtypes(ASSAY_QSYMM8, ASSAY_QASYMM16, ASSAY_QSYMM16);
// All but the block formats, the packed integers and the 8-bit floats.
inline constexpr uint64_t core_dtypes = (dtypes(ASSAY_QSYMM16) << 1) - 1;

inline bool is_one_of(const Tensor& tensor, uint64_t mask) {
  return (dtypes(tensor.dtype()) & mask) != 0;
}

// A prepared kernel.
using Run = std::function<void(const Call&)>;
// Plans a case, or declines it with require().
using Prepare = std::function<Run(const Call&)>;

// Plugin::add, compiled once instead of once for each kernel.
void add_kernel(Plugin& plugin, Description description, Prepare prepare);

// The Prepare of a class whose constructor takes the Call and then `arguments`, and that has
// run(call).
template <typename Kernel, typename... Arguments>
Prepare prepare_class(Arguments... arguments) {
  return [=](const Call& call) -> Run {
    return [kernel = Kernel(call, arguments...)](const Call& each) mutable { kernel.run(each); };
  };
}

}  // namespace assay::neon
