#include "neon/operands.h"

#include <utility>

namespace assay::neon {

Encoding encoding_of(const Tensor& tensor, uint64_t accepted) {
  require(is_one_of(tensor, accepted), "a tensor has a dtype that this kernel does not take");
  require(!tensor.per_channel(), "a tensor has scales per channel");
  return Encoding(tensor.raw());
}

Encoding shared_encoding(const Call& call) {
  const Encoding encoding = encoding_of(call.input(0), core_dtypes);
  require(encoding == encoding_of(call.output(), core_dtypes),
          "the output's dtype or quantization differs from the input's");
  return encoding;
}

std::vector<int64_t> byte_strides(const Tensor& tensor) {
  std::vector<int64_t> strides(tensor.strides().begin(), tensor.strides().end());
  for (int64_t& stride : strides) stride *= static_cast<int64_t>(element_bytes(tensor.dtype()));
  return strides;
}

Walk broadcast_walk(const Call& call) {
  const Tensor output = call.output();
  Axes axes;
  for (const int64_t size : output.shape()) axes.push_back({size});
  Offsets bytes = {};
  for (int operand = 0; operand <= call.input_count(); ++operand) {
    const Tensor tensor = operand == 0 ? output : call.input(operand - 1);
    bytes[operand] = static_cast<int64_t>(element_bytes(tensor.dtype()));
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.dim(axis) == 1) continue;
      axes[axis + output.rank() - tensor.rank()].strides[operand] =
          tensor.stride(axis) * bytes[operand];
    }
  }
  return contiguous_walk(axes, bytes);
}

const float* real_values(const Tensor& tensor, std::vector<float>& storage) {
  if (tensor.dtype() != ASSAY_F32) storage.resize(tensor.size());
  return Encoding(tensor.raw()).read(tensor.data<const void>(), storage.data(), tensor.size());
}

AroundAxis around_axis(const Tensor& tensor, int64_t axis) {
  if (tensor.rank() == 0) return {1, 1, 1};
  const int at = static_cast<int>(axis);
  return {tensor.size(0, at), tensor.dim(at), tensor.size(at + 1, tensor.rank())};
}

void add_variant(Plugin& plugin, const char* op, const char* variant, uint64_t accepted,
                 uint32_t traits, Prepare prepare) {
  add_kernel(
      plugin,
      {.name = std::string(op) + "_" + variant, .op = op, .dtypes = accepted, .traits = traits},
      std::move(prepare));
}

}  // namespace assay::neon
