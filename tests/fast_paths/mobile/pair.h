// A faulty kernel and its twin are one function, which is told whether to make the slip.
#pragma once

#include <string>

#include "tests/score/score.h"

namespace score::mobile {

struct Pair {
  std::string name;
  std::string op;
  AssayDType dtype;
  // Is never given an empty output.
  Run (*prepare)(const Call& call, bool faulty);
  uint32_t traits = 0;
};

void add_pair(Kernels& kernels, const Pair& pair);

void add_convolution_pairs(Kernels& kernels);
void add_depthwise_pairs(Kernels& kernels);
void add_elementwise_pairs(Kernels& kernels);
void add_movement_pairs(Kernels& kernels);
void add_pooling_pairs(Kernels& kernels);
void add_product_pairs(Kernels& kernels);
void add_reduction_pairs(Kernels& kernels);
void add_resize_pairs(Kernels& kernels);

}  // namespace score::mobile
