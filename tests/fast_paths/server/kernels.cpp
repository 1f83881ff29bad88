#include "tests/fast_paths/server/kernels.h"

#include "tests/fast_paths/server/common.h"

namespace score::server {

void add_kernels(Kernels& kernels) {
  add_attention_pairs(kernels);
  add_convolution_pairs(kernels);
  add_elementwise_pairs(kernels);
  add_normalization_pairs(kernels);
  add_pooling_pairs(kernels);
  add_product_pairs(kernels);
  add_quantization_pairs(kernels);
  add_selection_pairs(kernels);
  add_sum_pairs(kernels);
}

}  // namespace score::server
