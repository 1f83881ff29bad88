// Registers one implementation twice: with its slip, and without.
#pragma once

#include "tests/score/score.h"

namespace score::tensors {

// Declines the cases that a pair does not implement.
using Domain = void (*)(const Call&);
// Is not called when there is nothing to write.
using Body = void (*)(const Call&, bool faulty);

void add_pair(Kernels& kernels, assay::plugin::Description description, Domain domain, Body body);

inline void require_dtype(const Tensor& tensor, AssayDType dtype) {
  require(tensor.dtype() == dtype, "another dtype");
  require(!tensor.per_channel(), "per-channel scales");
}

// The domain of the cases whose tensors all have one dtype.
template <AssayDType dtype>
void all_of_dtype(const Call& call) {
  for (int i = 0; i < call.input_count(); ++i) require_dtype(call.input(i), dtype);
  require_dtype(call.output(), dtype);
}

void add_conversions(Kernels& kernels);
void add_detection(Kernels& kernels);
void add_elementwise(Kernels& kernels);
void add_movement(Kernels& kernels);
void add_normalization(Kernels& kernels);
void add_padding(Kernels& kernels);
void add_reductions(Kernels& kernels);
void add_resizing(Kernels& kernels);
void add_selection(Kernels& kernels);

}  // namespace score::tensors
