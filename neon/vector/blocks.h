// GGUF's block formats, taken apart into one form:
//   value = level * (group scale * super scale) + group offset * super offset
#pragma once

#include "neon/kernel.h"

namespace assay::neon {

inline constexpr uint64_t block_format_dtypes = (dtypes(ASSAY_NVFP4) << 1) - dtypes(ASSAY_Q4_0);

// The elements that share a super scale and a super offset, in the formats that have those.
inline constexpr int64_t super_block = 256;

// One factor for each group, and perhaps another for each super block.
struct Factors {
  float* of_groups;
  float* of_super_blocks;
};

// Where the parts of a run of elements go. A part that the format lacks is not written.
struct Parts {
  int8_t* codes;  // the levels themselves, unless the format has a table
  Factors scales;
  Factors offsets;
};

struct BlockLayout {
  int code_bits;
  bool is_signed;
  int64_t group;            // 16 or 32
  AssayDType factor_dtype;  // holds every factor of a group exactly; s8 if there are super blocks
  bool has_offsets;
  const int8_t* table;  // of the 16 levels, or null
  void (*take_apart)(const std::byte* blocks, int64_t block_count, Parts parts);

  bool has_super_blocks() const { return factor_dtype == ASSAY_S8; }
};

const BlockLayout& block_layout(AssayDType dtype);

}  // namespace assay::neon
