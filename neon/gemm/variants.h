// The arithmetic that matmul, fully_connected and the convolutions come in.
#pragma once

#include <vector>

#include "neon/gemm/microkernel.h"
#include "neon/kernel.h"

namespace assay::neon {

struct Variant {
  const char* suffix;  // of a kernel's name
  const Microkernel* microkernel;
  uint64_t dtypes;
  const char* contract = "";

  // For the kernel named `stem` and the suffix.
  Description describe(const std::string& stem, const std::string& op) const {
    return {.name = stem + "_" + suffix, .op = op, .dtypes = dtypes, .contract = contract};
  }
};

// Those that this core can run.
std::vector<Variant> product_variants();
// The same for matmul and fully_connected, which also have cases of 8-bit floats.
std::vector<Variant> matrix_variants();

// What a kernel prepares for an empty output.
inline void do_nothing(const Call&) {}

}  // namespace assay::neon
