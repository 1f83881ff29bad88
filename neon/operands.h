// Checks and views of a call's tensors that many kernels share.
#pragma once

#include <vector>

#include "neon/kernel.h"
#include "neon/runtime/walk.h"
#include "neon/vector/rows.h"

namespace assay::neon {

// The dtypes whose values an Encoding reads and writes as f32.
inline constexpr uint64_t real_dtypes = float_dtypes | quantized_dtypes;

// Declines a tensor that has another dtype, or scales per channel.
Encoding encoding_of(const Tensor& tensor, uint64_t accepted = real_dtypes);

// The encoding that the first input and the output share; declines the case if they differ.
Encoding shared_encoding(const Call& call);

// A tensor's strides in bytes.
std::vector<int64_t> byte_strides(const Tensor& tensor);

// Walks the output, and the inputs broadcast to its shape.
Walk broadcast_walk(const Call& call);

// The real values of a whole contiguous tensor: its own data if that is f32, or else `storage`.
const float* real_values(const Tensor& tensor, std::vector<float>& storage);

inline const std::byte* source_of(const Call& call, int input = 0) {
  return call.input(input).data<const std::byte>();
}
inline std::byte* target_of(const Call& call, int output = 0) {
  return call.output(output).data<std::byte>();
}

// A contiguous tensor seen as [outer, length, inner] around one axis.
struct AroundAxis {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AroundAxis around_axis(const Tensor& tensor, int64_t axis);

// Adds the kernel named OP_VARIANT.
void add_variant(Plugin& plugin, const char* op, const char* variant, uint64_t accepted,
                 uint32_t traits, Prepare prepare);

}  // namespace assay::neon
