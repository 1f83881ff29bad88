// The one Google Benchmark fixture, through which every kernel is timed on every case.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "benchmark/bench_run.h"

namespace assay {

// What the --benchmark_* flags ask for that concerns assay's own output and sampling.
struct BenchmarkFlags {
  std::vector<std::string> given;
  bool own_display = false;  // Google Benchmark prints, in place of assay's table
  bool list_only = false;
  bool filtered = false;
  double min_seconds = 0;
};

// Hands the flags to Google Benchmark. Throws InputError for one that it does not know.
BenchmarkFlags use_benchmark_flags(std::span<const std::string> flags);

// Registers the run's benchmarks, and measures each repetition of those that the flags select.
void run_benchmarks(BenchRun& run, const BenchmarkFlags& flags);

}  // namespace assay
