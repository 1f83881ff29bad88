// From cases and backends to results with timings.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmark/duel.h"
#include "benchmark/fixture.h"
#include "report/comparison.h"

namespace assay {

struct BenchOptions {
  TimingOptions timing;
  uint64_t seed = 1;
  std::vector<std::string> kernel_globs;
  bool require_supported = false;
  Thresholds thresholds;
  std::string command;      // begins a reproducer
  std::string repro_flags;  // and ends it
};

// A case on a backend.
struct Pairing {
  const Case* test_case;
  const Backend* backend;
  const Backend* baseline = nullptr;  // the older build, for --against
};

struct BenchObserver {
  std::vector<Result>& results;
  std::function<void(Result&)> add;  // appends to `results`
  std::function<void(size_t index, Result&)> replace;
  std::function<void(double share)> advance;
  // Completes a result whose figures have been set.
  std::function<void(Result&, const Backend&, const KernelInfo&)> annotate;
};

class BenchRun {
 public:
  BenchRun(std::vector<Pairing> pairings, BenchOptions options, BenchObserver observer);

  void run(const BenchmarkFlags& flags);
  // After run: measures suspects again, and judges each kernel against its baseline. The findings
  // point into the results.
  Comparison compare();

 private:
  // A kernel that may accept a pairing's case. Without `kernel`, only the baseline has it.
  struct Entry {
    size_t pairing;
    std::optional<size_t> kernel;
    std::optional<size_t> old_kernel;
    std::optional<Duel> outcome = {};  // without a baseline, only `after` is set
    std::optional<size_t> result = {};
  };

  void add_entries(size_t pairing);
  FixtureRun measure_entry(Entry& entry);
  Contestant contestant(const Backend& backend, size_t kernel, const Case& test_case);
  Workload& workload(const Case& test_case);
  void record(Entry& entry);
  void record_unsupported(std::span<const Entry> entries, const Pairing& pairing);
  void measure_again(Entry& entry);
  std::string repro(const Case& fitted, const Backend& backend, const KernelInfo* kernel) const;

  std::vector<Pairing> pairings_;
  BenchOptions options_;
  BenchObserver observer_;
  std::vector<Entry> entries_;  // by pairing
  TuningCache tunings_;
  std::map<const Backend*, WorkerClient> timers_;
  const Case* current_case_ = nullptr;
  std::optional<Workload> workload_;
};

}  // namespace assay
