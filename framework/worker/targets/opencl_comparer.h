#pragma once

#include <optional>

#include "framework/worker/targets/opencl_api.h"

namespace assay::worker {

// Compares buffers on their device. It builds its kernel when first asked.
class OpenclComparer {
 public:
  struct Start {
    cl_mem memory;
    cl_ulong offset;
  };

  OpenclComparer(cl_context context, cl_command_queue queue) : context_(context), queue_(queue) {}

  // Waits for the queue.
  bool are_equal(Start one, Start other, cl_ulong size);

 private:
  cl_context context_;
  cl_command_queue queue_;
  std::optional<OwnKernel> kernel_;
  MemoryObject flag_;
};

}  // namespace assay::worker
