// From the tasks of a plan to results with timings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "benchmark/baseline.h"
#include "benchmark/paired_timing.h"
#include "benchmark/roofline.h"
#include "report/comparison.h"
#include "validation/abandoned.h"
#include "validation/workers.h"

namespace assay {

// Each pair of tasks is one benchmark. They are numbered from 0, and may be measured in any order
// and more than once.
class BenchRun {
 public:
  BenchRun(std::vector<PairedGroup> groups, const SamplingOptions& sampling, Workers& workers,
           Rooflines& rooflines, ResultSink& sink);

  size_t size() const { return benchmarks_.size(); }
  // "neon@max/relu_f32/relu f32:8 fill=uniform"
  std::string name(size_t number) const;
  // Without the baselines.
  std::vector<PlannedCase> planned_cases() const;
  // Gives the result of this measurement alone. The sink gets that of all so far.
  Result measure(size_t number);
  // Gives a result to each group that has none. If `filtered`, one that was never measured is left
  // without.
  void add_unsupported(bool filtered);

  // After those: measures suspects again, and judges each kernel against its baseline. The findings
  // point into this.
  Comparison compare(const Thresholds& thresholds);
  // Writes each finding into its result's note.
  void note_findings(const Comparison& comparison);

 private:
  struct Benchmark {
    const TaskGroup* group;
    TaskPair pair;
    std::optional<PairedTiming> timing = {};  // without a baseline, only `after` is measured
    std::optional<Result> result = {};
    size_t result_number = 0;  // among the sink's
    bool is_missing = false;
  };

  TunedKernel tuned(const Task& task) { return {workers_.of(*task.backend), task}; }
  Workload& workload_of(const TaskGroup& group);
  PairedTiming time_pair(const Benchmark& benchmark);
  void drop_pools(const TaskGroup& group);
  Result result_of(const Benchmark& benchmark, const Measurement& measured);
  Result give_up(Benchmark& benchmark, const std::string& cause);
  void record(Benchmark& benchmark);
  void measure_again(Benchmark& benchmark, double threshold);

  const std::vector<PairedGroup> groups_;
  SamplingOptions sampling_;
  Workers& workers_;
  Rooflines& rooflines_;
  ResultSink& sink_;
  std::vector<Benchmark> benchmarks_;  // in the groups' order
  Abandoned abandoned_;
  size_t results_added_ = 0;
  const Case* current_case_ = nullptr;
  std::optional<Workload> workload_;
};

}  // namespace assay
