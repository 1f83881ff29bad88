#pragma once

#include "framework/worker/targets/opencl_api.h"

namespace assay::worker {

// Keeps a queue waiting on one work-item that touches no memory. A user event would not do: the
// driver then keeps the commands on the host, and submits them as slowly as they came.
class OpenclDelay {
 public:
  // Builds its kernel, and waits for the queue.
  OpenclDelay(cl_context context, cl_command_queue queue);

  void enqueue(double nanoseconds) const;

 private:
  void enqueue_steps(cl_uint steps) const;

  cl_command_queue queue_;
  OwnKernel kernel_;
  double steps_per_ns_ = 0;
};

}  // namespace assay::worker
