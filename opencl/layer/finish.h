// What matmul and the weighted layers share: their dtype rules, bias, requantization and clamp.
#pragma once

#include <cstdint>

#include "opencl/runtime/format.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

inline constexpr uint64_t layer_dtypes = float_dtypes | q8_dtypes;

// Finish in finish.cl.
struct Finish {
  int32_t storage;
  int32_t zero_point;
  int32_t bias_storage;
  float low;
  float high;
  int32_t aligned;
};

// Declines any mix of dtypes that the kernels do not compute.
Finish finish_of(const Call& call);
// The same for floats that are multiplied by weights that the caller decodes.
Finish finish_of_decoded_weights(const Call& call);

// For each output channel, what turns an integer sum into steps of the output. Null for float
// operands.
Buffer multipliers_of(const Call& call);

// Null if the case has no bias.
Address bias_of(const Call& call);

}  // namespace assay::opencl
