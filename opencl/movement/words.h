// Movement kernels see elements of 1, 2 or 4 bytes. An s64 is two of 4, along one more axis.
#pragma once

#include <algorithm>

#include "opencl/common/walk.h"

namespace assay::opencl {

inline int64_t words_per_element(const Tensor& tensor) { return divide_up(bytes_of(tensor), 4); }

inline Split split_for_words(const Call& call) {
  return with_streaming(call, split_for(call, {std::min(bytes_of(call.output()), 4)}));
}

// On a GPU a tile lies in local memory, and a group covers at least one of its rows.
inline int64_t transpose_tile(const Call& call, const Split& split) {
  constexpr int64_t largest = 64;
  if (!split.gpu) return largest;
  int64_t side = std::min<int64_t>(largest, split.group);
  while (side > 1 && !limits_of(call).has_local_room(4 * side * (side + 1))) side /= 2;
  return side;
}

inline Kernel movement_kernel(const Call& call, const Split& split, const std::string& name,
                              int64_t local_argument_bytes = 0) {
  const Program program = {"movement/program.cl", {{"TILE", transpose_tile(call, split)}}};
  return split.kernel(call, program, name, local_argument_bytes);
}

// Counts in words for the operands that have a 1 in `moved`.
inline Dimensions in_words(Dimensions dimensions, int64_t words, Offsets moved) {
  for (Dimension& dimension : dimensions) {
    for (size_t operand = 0; operand < moved.size(); ++operand) {
      if (moved[operand] != 0) dimension.strides[operand] *= words;
    }
  }
  dimensions.push_back({words, moved});
  return dimensions;
}

inline void require_unchanged_format(const Call& call) {
  require(same_format(call.input(0), call.output()), "the output's format is not the input's");
}

}  // namespace assay::opencl
