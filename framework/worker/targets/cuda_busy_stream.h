// A run on a stream that has yet to write the inputs, as a caller's may have. Work that does not
// wait for the stream reads zeros, and what it writes is poisoned again. Work that the stream does
// not await comes too late for the copy that is taken as the result.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "framework/worker/target.h"
#include "framework/worker/targets/cuda_memory.h"

namespace assay::worker::cuda {

class BusyStream {
 public:
  explicit BusyStream(Stream stream) : stream_(stream) {}

  void run(std::span<const QueuedTensor> tensors, const std::function<void()>& enqueue);

 private:
  bool is_worth_trying();

  Stream stream_;
  std::optional<DeviceMemory> saved_;
  int waits_in_a_row_ = 0;  // runs that waited for the stream, and so showed nothing
  int runs_skipped_ = 0;
};

}  // namespace assay::worker::cuda
