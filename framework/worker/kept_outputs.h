#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/worker/output_copy.h"

namespace assay::worker {

// The outputs of a timing that assay is to judge. Each is copied the moment that its run is done.
class KeptOutputs {
 public:
  KeptOutputs(TimedTensors& tensors, const protocol::StartTiming& request)
      : tensors_(tensors), request_(request) {}

  // Before a run, so that keeping its outputs has nothing to allocate.
  void make_room();
  // After a run on the case's own inputs.
  void keep_checked();
  // The time of such a run, if it was made alone.
  void add_checked_time(double nanoseconds) { checked_ns_.push_back(nanoseconds); }
  // After a sample of one run.
  void keep_if_quickest(double nanoseconds);
  // After a run on new inputs: it takes the quickest one's place if it gave a checked run's
  // outputs.
  void keep_if_stale();

  // After a run that is not to be judged, and keeps nothing.
  bool repeats_a_checked_run();

  // Whether a checked run left much of its outputs poisoned.
  bool has_unwritten() const { return has_unwritten_; }

  // The quickest sample is sent too if it took less than that share of a checked run's time.
  void send(protocol::Channel& channel, double suspect_share);

 private:
  bool is_among_checked(OutputCopy& outputs) const;
  void keep_as_quickest(double nanoseconds);
  bool quickest_is_suspect(double suspect_share);

  TimedTensors& tensors_;
  const protocol::StartTiming& request_;
  std::unique_ptr<OutputCopy> room_;
  std::vector<std::unique_ptr<OutputCopy>> checked_;
  std::vector<double> checked_ns_;
  bool has_unwritten_ = false;
  std::unique_ptr<OutputCopy> quickest_;
  std::vector<uint64_t> quickest_offsets_;
  double quickest_ns_ = HUGE_VAL;
};

}  // namespace assay::worker
