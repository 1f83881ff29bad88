// A product so small that planning its blocks would cost about as much as multiplying.
#pragma once

#include "neon/gemm/product.h"

namespace assay::neon {

// Whether it is one tile of rows that are read and written where they lie, and too little work for
// a second thread.
bool is_small_product(const Microkernel& microkernel, const Layer& layer,
                      const ProductShape& shape);

// A and Y are dense.
void run_small_product(const Microkernel& microkernel, const Layer& layer,
                       const ProductShape& shape, const std::byte* a, const Buffer& panels,
                       std::byte* y);

}  // namespace assay::neon
