// The search of `assay tune`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmark/trial.h"
#include "validation/case_checker.h"

namespace assay {

// Seeks the least cost among a kernel's tunings: one tunable at a time from the best so far, and
// then all over the space.
// `cost` is called once at most for
// each, the defaults first, while `in_time` holds; it is infinite for one that must not win.
// Gives those of finite cost, the best first.
std::vector<Tuning> search_tunings(const KernelInfo& kernel,
                                   const std::function<double(const Tuning&)>& cost,
                                   const std::function<bool()>& in_time);

struct Rejection {
  Tuning tuning;
  Verdict verdict;
};

struct TuneOutcome {
  std::optional<Measurement> winner;  // none if no tuning passes
  double gain = 1;                    // the defaults' cost over the winner's; 0 if they do not pass
  int tried = 0;
  int declined = 0;
  std::vector<Rejection> rejections;
  Verdict defaults;
};

// Tunes the kernels of one backend.
class Tuner {
 public:
  Tuner(const Backend& backend, const TimingOptions& timing, uint64_t seed, double seconds);

  TuneOutcome tune(Workload& workload, const Case& unfitted, size_t kernel);

 private:
  Verdict check_every_fill(const Case& unfitted, size_t kernel, const Tuning& tuning);

  const Backend& backend_;
  TimingOptions timing_;
  CheckOptions check_;
  double seconds_;
  WorkerClient checker_;
  WorkerClient timer_;
  WorkerClient rival_timer_;
};

}  // namespace assay
