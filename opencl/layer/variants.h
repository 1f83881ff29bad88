// Which variant of a heavy kernel suits a device and a run.
#pragma once

#include <cstddef>

#include "opencl/runtime/fitting.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

inline void require_gpu(const Call& call) {
  require(device_of(call).gpu, "made for GPUs; ASSAY_OPENCL_FORM=gpu runs it on any device");
}

inline void require_cpu(const Call& call) {
  require(!device_of(call).gpu, "made for CPUs; ASSAY_OPENCL_FORM=cpu runs it on any device");
}

inline void require_tensor_cores(const Call& call, bool hopper) {
  require(device_of(call).gpu && device_of(call).compute_capability >= 80,
          "needs an NVIDIA GPU of compute capability 8.0 or later");
  require(!hopper || device_of(call).compute_capability == 90, "needs compute capability 9.0");
  const Limits& limits = limits_of(call);
  require(limits.group_items >= 128 && limits.local_bytes >= 48 << 10,
          "needs work-groups of 128 and 48 KiB of local memory");
}

// Whether every tensor of this run starts where a vector of 16 bytes may be read.
inline bool starts_aligned(const Call& call) {
  size_t offsets = call.output().offset();
  for (int i = 0; i < call.input_count(); ++i) offsets |= call.input(i).offset();
  return offsets % 16 == 0;
}

// A GPU gets a program with dtypes and layouts as constants for work that repays the build. Other
// cases share a program that reads them from its arguments.
inline bool worth_specializing(const Call& call, double multiplications) {
  return device_of(call).gpu && multiplications >= 0x1p18;
}

// A kernel for runs whose tensors are aligned and one for other runs. Prepare cannot know which
// will come, and must fit its plan to both.
class ByAlignment {
 public:
  ByAlignment() = default;
  template <typename Make>
  explicit ByAlignment(Make make) : aligned_(make(true)), unaligned_(make(false)) {}

  const Kernel& get(bool aligned) const { return aligned ? aligned_ : unaligned_; }

 private:
  Kernel aligned_;
  Kernel unaligned_;
};

}  // namespace assay::opencl
