#pragma once

#include <optional>
#include <vector>

#include "benchmark/timing_session.h"

namespace assay {

struct Rejection {
  Tuning tuning;
  Verdict verdict;
};

struct TuneOutcome {
  std::optional<Measurement> winner;  // none if no tuning passes, or if the check is vacuous
  std::optional<double> gain;         // the defaults' cost over the winner's, if they pass and lose
  int tried = 0;
  int declined = 0;
  std::vector<Rejection> rejections;
  Verdict defaults;
};

// Finds the best tuning of a task of one backend.
class Tuner {
 public:
  Tuner(const Backend& backend, const SamplingOptions& sampling, double seconds);

  TuneOutcome tune(const Task& task, Workload& workload);

 private:
  TunedKernel candidate(const Task& task) { return {worker_, task, /*falls_back=*/false}; }
  Verdict check_every_fill(const Task& task);
  // Nothing if the task does not clearly beat the kernel's defaults.
  std::optional<double> gain_in_a_rematch(const Task& task, Workload& workload);

  SamplingOptions sampling_;
  double seconds_;
  WorkerClient worker_;
  WorkerClient rival_worker_;
  WorkerClient checking_worker_;
};

}  // namespace assay
