#pragma once

#include <cstddef>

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
  void build();

  cl_context context_;
  cl_command_queue queue_;
  cl_kernel kernel_ = nullptr;  // lasts as long as the process, as the context does
  MemoryObject flag_;
};

}  // namespace assay::worker
