#include "tests/fast_paths/mobile/kernels.h"

#include "tests/fast_paths/mobile/pair.h"

namespace score::mobile {

void add_pair(Kernels& kernels, const Pair& pair) {
  for (const bool faulty : {true, false}) {
    const Prepare prepare = [pair, faulty](const Call& call) -> Run {
      const Tensor typed = pair.op == "quantize" ? call.output() : call.input(0);
      require(typed.dtype() == pair.dtype, "another dtype");
      if (call.output().size() == 0) return [](const Call&) {};
      return pair.prepare(call, faulty);
    };
    kernels.add({.name = (faulty ? "faulty." : "twin.") + pair.name,
                 .op = pair.op,
                 .dtypes = dtypes(pair.dtype),
                 .traits = pair.traits},
                prepare);
  }
}

void add_kernels(Kernels& kernels) {
  add_convolution_pairs(kernels);
  add_depthwise_pairs(kernels);
  add_product_pairs(kernels);
  add_pooling_pairs(kernels);
  add_elementwise_pairs(kernels);
  add_reduction_pairs(kernels);
  add_resize_pairs(kernels);
  add_movement_pairs(kernels);
}

}  // namespace score::mobile
