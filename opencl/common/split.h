// How work is divided into vectors and work-groups on a device: the macros of lanes.cl.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "opencl/common/family.h"

namespace assay::opencl {

struct Split {
  bool gpu;
  int32_t bytes;  // 0 where the kernel learns the size of its elements at run time
  int32_t lanes;
  int32_t group;
  bool wide;
  bool streams = false;

  Kernel kernel(const Call& call, Program program, const std::string& name,
                int64_t local_argument_bytes = 0) const;
};

// For a kernel that loops with FOR_EACH_ITEM.
inline Grid grid_of_items(int64_t items) { return {divide_up(items, 256)}; }

// For a kernel whose vectors hold elements of these sizes. On a GPU the widest fills 16 bytes.
Split split_for(const Call& call, std::initializer_list<int32_t> element_bytes);

// For a kernel that writes its output once, in FOR_EACH_PIECE or before end_streaming(). A CPU then
// writes one that no cache would hold straight to memory.
Split with_streaming(const Call& call, Split split);

// For a kernel that takes every dtype in one program.
inline Split split_for_any_dtype(const Call& call) { return split_for(call, {1, 4}); }

}  // namespace assay::opencl
