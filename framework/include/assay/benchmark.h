// assay in your own Google Benchmark binary. Link assay::assay, and your own Google Benchmark.
#pragma once

#include <assay/benchmark_reporter.h>
#include <assay/kernel.h>
#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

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
  std::atomic<int> declined = 0;  // or vacuous
  std::atomic<int> failed = 0;
};
inline BenchmarkCounts benchmark_counts;

// Why a result has no figures.
inline std::string error_text(const Result& result) {
  if (result.status == Status::pass) return "vacuous: not timed, as a useless output would pass";
  std::string text = std::string(name_of(result.status)) + ": " + result.message;
  if (!result.shrunk.empty()) text += "\nsmallest failing case:  " + result.shrunk;
  if (!result.repro.empty()) text += "\n" + result.repro;
  return text;
}

// Makes a result the benchmark's. One that did not pass, or is vacuous, is an error and has no
// time. Google's tools compare only times, so a count of instructions stands in that place, with a
// label.
inline void report(benchmark::State& state, const Result& result) {
  const bool is_counted = result.median_ns <= 0;
  const auto instructions = static_cast<double>(result.instructions);
  const double seconds = (is_counted ? instructions : result.median_ns) * 1e-9;
  // An error needs its iteration too: Google Benchmark aborts on repetitions of different lengths.
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  if (result.status != Status::pass || result.vacuous) {
    ++(is_failure(result.status) ? benchmark_counts.failed : benchmark_counts.declined);
    state.SkipWithError(error_text(result).c_str());
    return;
  }
  ++benchmark_counts.timed;
  if (instructions > 0) state.counters["instructions"] = instructions;
  if (result.emulated) state.SetLabel("emulated");
  if (is_counted) state.SetLabel("emulated: instructions, one for each ns, and not a time");
  if (is_counted || result.emulated) return;
  state.counters["flops_per_second"] = result.flops / seconds;
  state.counters["bytes_per_second"] = result.bytes / seconds;
}

// Of several kernels, reports a failure, or else the fastest.
inline void report(benchmark::State& state, const CaseResults& measured) {
  const auto rank = [](const Result& result) {
    return std::tuple(!is_failure(result.status), result.vacuous, result.median_ns,
                      result.instructions);
  };
  report(state, *std::ranges::min_element(measured.results, {}, rank));
}

// In place of BENCHMARK_MAIN, which exits with status 0 although a kernel is wrong. This gives 1
// for a failure, and 2 if nothing was timed.
inline int benchmark_main(int argc, char** argv) {
  const BenchmarkFile file = benchmark_file(std::vector<std::string>(argv, argv + argc));
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    if (run_and_report(*benchmark::CreateDefaultDisplayReporter(), file) == 0) return 2;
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
