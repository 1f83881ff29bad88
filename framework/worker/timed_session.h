#pragma once

#include <cstdint>
#include <memory>

#include "framework/protocol/messages.h"
#include "framework/worker/chance.h"
#include "framework/worker/invocation.h"
#include "framework/worker/kept_outputs.h"
#include "framework/worker/kernel_context.h"
#include "framework/worker/timed_tensors.h"

namespace assay::worker {

// A prepared kernel that assay takes samples of, over several requests. Each sample has inputs
// that the kernel has not seen. Checked runs are staged as samples are, but on the case's own
// inputs, so that one answer of the oracle serves them all.
class TimedSession {
 public:
  // Prepares the kernel and makes the first run, which is never a sample.
  TimedSession(const KernelContext& context, protocol::StartTiming request, Pools& pools);

  const protocol::TimingStarted& started() const { return started_; }
  protocol::Samples take(protocol::TakeSamples request);
  // Makes the audits and the last checks, and sends the outputs that are to be judged.
  void finish();

 private:
  bool has_outputs() const { return !request_.call.outputs.empty(); }
  bool has_own_layout() const;
  bool may_start_series() const;
  bool may_lead_in() const;
  CacheSweep* cache_sweep();
  protocol::Sample measure(const protocol::TakeSamples& request);
  protocol::Sample sample(const protocol::TakeSamples& request);
  protocol::Sample count_exactly(const protocol::TakeSamples& request);
  void screen();
  bool waits_its_turn();
  void check();
  void check_alone();
  void check_after_edited_runs();
  void check_after_runs_elsewhere();
  void check_without_poison();
  void check_on_busy_queue();
  void run_some();
  void make_last_checks();

  const KernelContext context_;
  const protocol::StartTiming request_;
  TimedTensors tensors_;
  KeptOutputs kept_{tensors_, request_};
  Chance chance_{request_.seed};
  std::unique_ptr<CacheSweep> cache_sweep_;
  Invocation invocation_;
  protocol::TimingStarted started_;
  ClockRecord clock_record_;
  double last_run_ns_ = 0;
  uint32_t most_calls_ = 1;  // of run in one sample, with its lead-in
  int samples_taken_ = 0;
  int checks_made_ = 0;
  bool has_screened_ = false;
  bool has_counted_ = false;
};

}  // namespace assay::worker
