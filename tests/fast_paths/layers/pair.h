// A faulty kernel and its twin: one function, which is told whether to make its slip.
#pragma once

#include <string>
#include <vector>

#include "tests/score/score.h"

namespace score::layers {

struct Pair {
  std::string name;
  std::string op;
  AssayDType dtype;
  // Never called for an empty output.
  void (*kernel)(const Call& call, bool faulty);
  // For a kernel that has no general path.
  void (*require_domain)(const Call& call) = nullptr;
  std::vector<assay::plugin::Tunable> tunables = {};
};

void add_pair(Kernels& kernels, const Pair& pair);

void add_attention(Kernels& kernels);
void add_conv2d(Kernels& kernels);
void add_conv2d_transpose(Kernels& kernels);
void add_depthwise(Kernels& kernels);
void add_fully_connected(Kernels& kernels);
void add_matmul(Kernels& kernels);
void add_pooling(Kernels& kernels);

}  // namespace score::layers
