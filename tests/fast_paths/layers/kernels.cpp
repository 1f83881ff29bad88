#include "tests/fast_paths/layers/kernels.h"

#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

void require_plain_operands(const Call& call) {
  require(!call.input(0).per_channel() && !call.output().per_channel(), "per-channel activations");
  if (call.input_count() < 2 || !call.input(1).quantized()) return;
  const Tensor second = call.input(1);
  require(assay::plugin::element_bytes(second.dtype()) == 1, "a 16-bit quantized operand");
  require(call.op() != "matmul" || !second.per_channel(), "a per-channel operand");
}

}  // namespace

void add_pair(Kernels& kernels, const Pair& pair) {
  for (const bool faulty : {true, false}) {
    const Prepare prepare = [=](const Call& call) -> Run {
      require_plain_operands(call);
      if (pair.require_domain != nullptr) pair.require_domain(call);
      if (call.output().size() == 0) return [](const Call&) {};
      return variant(pair.kernel, faulty);
    };
    kernels.add({.name = (faulty ? "faulty." : "twin.") + pair.name,
                 .op = pair.op,
                 .dtypes = dtypes(pair.dtype),
                 .tunables = pair.tunables},
                prepare);
  }
}

void add_kernels(Kernels& kernels) {
  add_attention(kernels);
  add_conv2d(kernels);
  add_conv2d_transpose(kernels);
  add_depthwise(kernels);
  add_fully_connected(kernels);
  add_matmul(kernels);
  add_pooling(kernels);
}

}  // namespace score::layers
