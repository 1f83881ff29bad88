#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "framework/protocol/messages.h"
#include "framework/worker/faults.h"
#include "framework/worker/invocation.h"
#include "framework/worker/kernel_context.h"

namespace assay::worker {

// A prepared kernel that assay takes samples of, over several requests.
class TimedSession {
 public:
  // Reads the inputs, prepares the kernel and makes the first run, which is never a sample.
  TimedSession(const KernelContext& context, protocol::StartTiming request);

  const protocol::TimingStarted& started() const { return started_; }
  protocol::Samples take(const protocol::TakeSamples& request);
  // Makes the memory checks, and sends the outputs of the last run.
  void finish();

 private:
  void place_tensors(bool constants);
  // The tensor of a slot in the copy that is in use.
  PlacedTensor& tensor(size_t slot) { return placed_[positions_[copy_][slot]]; }
  void switch_to(size_t copy);
  void poison_outputs();
  protocol::Sample sample(uint32_t runs, bool count_events);
  bool may_lead_in() const;

  const KernelContext context_;
  const protocol::StartTiming request_;
  std::vector<InputData> inputs_;
  std::vector<Layout> layouts_;
  std::vector<PlacedTensor> placed_;
  // For each copy of the tensors, where each slot's is in placed_. All share the constants.
  std::vector<std::vector<size_t>> positions_;
  size_t copy_ = 0;
  std::unique_ptr<CacheSweep> cache_sweep_;
  WatchedTensors watched_{placed_};
  Invocation invocation_;
  protocol::TimingStarted started_;
  double last_run_ns_ = 0;
  bool sampled_ = false;
};

}  // namespace assay::worker
