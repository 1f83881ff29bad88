#pragma once

#include <assay/tensor.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/backend/connection.h"

namespace assay {

// Times one kernel at a time in a backend's worker, which it replaces after a crash or a hang.
// Every call throws WorkerFault, after which the timing is over.
class Timer {
 public:
  explicit Timer(const Backend& backend) : backend_(backend) {}

  const Backend& backend() const { return backend_; }

  // Prepares the kernel and makes the first run. `patience_seconds` holds until the next start.
  protocol::TimingStarted start(const protocol::StartTiming& request,
                                std::span<const Tensor> inputs, double patience_seconds);
  std::vector<protocol::Sample> take(const protocol::TakeSamples& request);
  // The outputs of the last run that was timed.
  std::vector<Tensor> finish(std::span<const TensorType> outputs);

  // The next start gets a new process, with its own addresses and pages.
  void replace_worker() { worker_.reset(); }
  // Only between start and finish.
  void pin_to(int core) { worker_->process().pin_to(core); }

 private:
  void exchange(const std::function<void()>& talk);

  const Backend& backend_;
  std::unique_ptr<Connection> worker_;
  double patience_seconds_ = 0;
};

}  // namespace assay
