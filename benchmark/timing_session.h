#pragma once

#include <cstdint>
#include <span>

#include "benchmark/measurement.h"
#include "benchmark/stopping_rule.h"
#include "benchmark/workload.h"
#include "framework/backend/worker_client.h"

namespace assay {

// A task, and the worker that is to time it.
struct TunedKernel {
  WorkerClient& worker;
  Task task;
  bool falls_back = true;  // to its defaults, if it declines the task's tuning
};

// A kernel on a case, from prepare to the judgement of its outputs. Once it has failed, further
// calls do nothing.
class TimingSession {
 public:
  TimingSession(const TunedKernel& kernel, Workload& workload);

  bool going() const { return measurement_.passed(); }
  // Whether it is to be counted, and not timed.
  bool counts() const { return task_.backend->machine.counts_instructions; }

  // Keeps a host kernel of one thread to one core, which is `wanted` if the worker may use that.
  // Gives the core.
  int pin(int wanted);
  // Warms up, and finds how many runs make a sample of about `sample_ns`.
  void calibrate(double sample_ns);
  // What one sample takes.
  double sample_ns() const { return run_ns_ * runs_per_sample_; }
  // Gives the new samples, in nanoseconds; none if the kernel has failed.
  std::span<const double> take(size_t count);
  void count_events();
  // Judges the runs that were checked. A failure or a vacuous pass has no figures.
  Measurement finish();

 private:
  void start(Tuning tuning);
  uint32_t most_runs_per_sample() const;
  Contract contract() const { return contract_of(task_.kernel_info()); }
  void drop_figures(Verdict verdict);
  template <typename Step>
  void attempt(Step step);

  WorkerClient& worker_;
  const Task task_;
  Workload& workload_;
  Measurement measurement_;
  uint32_t runs_per_sample_ = 1;
  double run_ns_ = 0;
};

// A whole session: an instruction count, or samples until the stopping rule has enough.
Measurement measure_alone(const TunedKernel& kernel, Workload& workload,
                          const SamplingOptions& options);

}  // namespace assay
