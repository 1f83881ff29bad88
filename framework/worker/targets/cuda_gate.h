#pragma once

#include <chrono>
#include <memory>

#include "framework/worker/targets/cuda_api.h"

namespace assay::worker::cuda {

// Keeps a stream from starting on what is enqueued while this is closed. A kernel that waits for
// the stream would then wait for ever, so the gate gives way after a time.
class Gate {
 public:
  Gate(Stream stream, std::chrono::milliseconds timeout);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  // False if it had given way.
  bool open();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace assay::worker::cuda
