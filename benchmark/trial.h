#pragma once

#include <cstdint>
#include <vector>

#include "benchmark/workload.h"
#include "framework/backend/tuning.h"
#include "framework/backend/worker_client.h"

namespace assay {

struct TimingOptions {
  int threads = 1;
  bool cold = false;
  int repetitions = 0;  // of samples; 0: until the median is well known
  double least_seconds = 0.05;
  double budget_seconds = 1;
  double timeout_seconds = 60;
  double emulated_limit_seconds = 10;
};

// A kernel of some backend, and how it is tuned.
struct Contestant {
  WorkerClient& timer;
  size_t kernel;
  Tuning tuning = {};
  bool falls_back = true;  // to its defaults, if it declines that tuning for the case

  const KernelInfo& info() const { return timer.backend().kernels[kernel]; }
};

// What was measured of one kernel on one case. It has figures only if the verdict is a pass.
struct Measurement {
  Verdict verdict;
  bool left_out = false;  // it is `unsupported` because it would take too long to emulate
  Tuning tuning = {};
  std::vector<double> samples_ns = {};
  std::vector<double> wall_samples_ns = {};
  int64_t runs = 0;
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  protocol::TimingStarted started = {};
};

// Sets a result's verdict and figures.
void apply(const Measurement& measured, const Case& fitted, const KernelInfo& kernel,
           Result& result);

// A kernel on a case, from prepare to the check of its last output. Once it has failed, further
// calls do nothing.
class Trial {
 public:
  Trial(const Contestant& contestant, Workload& workload, const TimingOptions& options);

  bool going() const { return measurement_.verdict.status == Status::pass; }
  // Whether it is to be counted, and not timed.
  bool counts() const { return contestant_.timer.backend().machine.counts_instructions; }
  const Measurement& so_far() const { return measurement_; }

  // Warms up, and finds how many runs make a sample of about `sample_ns`.
  void calibrate(double sample_ns);
  // What one sample takes.
  double sample_ns() const { return run_ns_ * runs_per_sample_; }
  // Gives the least of the new samples.
  double take(size_t count);
  void count_events();
  // Checks the output of the last sample.
  Measurement finish();

 private:
  void start();
  template <typename Step>
  void attempt(Step step);

  const Contestant contestant_;
  Workload& workload_;
  const TimingOptions& options_;
  Measurement measurement_;
  uint32_t runs_per_sample_ = 1;
  double run_ns_ = 0;
};

// A whole trial: an instruction count, or samples until the median is known or the budget spent.
Measurement measure(const Contestant& contestant, Workload& workload, const TimingOptions& options);

}  // namespace assay
