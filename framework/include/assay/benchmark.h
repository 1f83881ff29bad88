// assay in your own Google Benchmark binary. Link assay::assay, and your own Google Benchmark.
#pragma once

#include <assay/kernel.h>
#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <tuple>
#include <utility>

namespace assay {

// The worker makes the runs and times them, so Google Benchmark sees one iteration: their median.
template <typename Function>
void register_benchmark(const std::string& name, Function function) {
  benchmark::RegisterBenchmark(name.c_str(), std::move(function))->UseManualTime()->Iterations(1);
}

// A benchmark NAME/LINE for each case, which calls `function(state, test_case)`.
template <typename Function>
bool register_benchmarks(const std::string& name, Function function, const CaseSet& cases) {
  try {
    for (const TestCase& test_case : cases.for_timing()) {
      register_benchmark(name + "/" + test_case.line,
                         [=](benchmark::State& state) { function(state, test_case); });
    }
  } catch (const InputError& error) {
    exit_on(error);
  }
  return true;
}

// What `report` has been given in this process.
struct BenchmarkCounts {
  std::atomic<int> timed = 0;
  std::atomic<int> declined = 0;
  std::atomic<int> failed = 0;
};
inline BenchmarkCounts benchmark_counts;

// Makes a result the benchmark's. One that did not pass is an error, and has no time.
inline void report(benchmark::State& state, const Result& result) {
  if (result.status != Status::pass) {
    std::string text = std::string(name_of(result.status)) + ": " + result.message;
    if (!result.shrunk.empty()) text += "\nsmallest failing case:  " + result.shrunk;
    if (!result.repro.empty()) text += "\n" + result.repro;
    ++(is_failure(result.status) ? benchmark_counts.failed : benchmark_counts.declined);
    state.SkipWithError(text.c_str());
    return;
  }
  ++benchmark_counts.timed;
  const double seconds = result.median_ns * 1e-9;
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  if (result.instructions > 0) {
    state.counters["instructions"] = static_cast<double>(result.instructions);
  }
  if (result.emulated) state.SetLabel("emulated");
  if (seconds <= 0 || result.emulated) return;
  state.counters["flops_per_second"] = result.flops / seconds;
  state.counters["bytes_per_second"] = result.bytes / seconds;
}

// Of several kernels, reports a failure, or else the fastest.
inline void report(benchmark::State& state, const CaseResults& measured) {
  const auto rank = [](const Result& result) {
    return std::tuple(!is_failure(result.status), result.median_ns, result.instructions);
  };
  report(state, *std::ranges::min_element(measured.results, {}, rank));
}

// In place of BENCHMARK_MAIN, which exits with status 0 although a kernel is wrong. This gives 1
// for a failure, and 2 if nothing ran.
inline int benchmark_main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    if (benchmark::RunSpecifiedBenchmarks() == 0) return 2;
  } catch (const InputError& error) {
    exit_on(error);
  }
  benchmark::Shutdown();
  if (benchmark_counts.failed > 0) return 1;
  const bool all_declined = benchmark_counts.declined > 0 && benchmark_counts.timed == 0;
  return all_declined ? 2 : 0;
}

}  // namespace assay

// As BENCHMARK, for `void function(benchmark::State&, const assay::TestCase&)` on a CaseSet.
#define ASSAY_BENCHMARK(function, ...) ASSAY_BENCHMARK_ON_LINE(__LINE__, function, __VA_ARGS__)
#define ASSAY_BENCHMARK_ON_LINE(line, function, ...) \
  ASSAY_BENCHMARK_NAMED(line, function, __VA_ARGS__)
#define ASSAY_BENCHMARK_NAMED(line, function, ...)            \
  [[maybe_unused]] static const bool assay_benchmark_##line = \
      assay::register_benchmarks(#function, function, __VA_ARGS__)
