// The kernels of attention. Each serves masked_attention too.
#pragma once

#include "opencl/attention/schedule.h"
#include "opencl/common/family.h"

namespace assay::opencl::attention {

// Whether a head is larger than MAX_SIZE in cpu_steps.cl.
inline bool is_wide(const Shape& shape) { return shape.largest_size() > 256; }

// Every kernel has this first tunable, the number of splits of the keys. 0 lets it choose.
inline int64_t tuned_splits(const Call& call) { return call.tuning(0); }

// The values that a plan may choose from: all, unless the tunable is set.
inline std::vector<int64_t> choices(const Call& call, int tunable, std::vector<int64_t> all) {
  if (call.tuning(tunable) == 0) return all;
  return {call.tuning(tunable)};
}

// Spares the build of a kernel that would lose. Setting its splits makes it take the case.
inline void leave_large_case(const Call& call, const Shape& shape, const std::string& to_whom) {
  const double multiplications =
      static_cast<double>(shape.all_rows()) * shape.keys * shape.key_size;
  if (multiplications < 0x1p28 || tuned_splits(call) != 0) return;
  throw plugin::Unsupported("leaves large cases to " + to_whom + ", unless splits is set");
}

inline Program program_of(std::string file, const Problem& problem, bool specialized,
                          const std::vector<Define>& more) {
  Program program = {std::move(file), problem.defines(specialized)};
  program.defines.insert(program.defines.end(), more.begin(), more.end());
  return program;
}

Run prepare_lanes(const Call& call);
Run prepare_tiled(const Call& call);
Run prepare_streamed(const Call& call);
Run prepare_mma(const Call& call);
Run prepare_wgmma(const Call& call);
Run prepare_tf32x3(const Call& call);

}  // namespace assay::opencl::attention
