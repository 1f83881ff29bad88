// The timing of a Kernel of the installed headers.
#include <algorithm>

#include "benchmark/bench_run.h"
#include "validation/kernel_state.h"

namespace assay {
namespace {

struct ResultList : ResultSink {
  void add(Result& result) override { collected.results.push_back(result); }

  CaseResults collected;
};

CaseResults time_tasks(Kernel::State& state, const TestCase& test_case) {
  const std::lock_guard lock(state.turn);
  if (!state.timing) state.timing.emplace(state.options, Activity::timing);
  const Plan plan = state.timing->plan(test_case);
  Rooflines no_rooflines({}, CeilingSource::none);
  ResultList list;
  BenchRun run(without_baselines(plan), {.repetitions = state.options.repetitions},
               state.timing->workers(), no_rooflines, list);
  for (size_t number = 0; number < run.size(); ++number) run.measure(number);
  run.add_unsupported(/*filtered=*/false);
  return std::move(list.collected);
}

}  // namespace

CaseResults measure(const Kernel& kernel, const TestCase& test_case) {
  CaseResults measured = time_tasks(kernel.state(), test_case);
  if (measured.passed() || measured.declined()) return measured;
  // A fault that a check shows too gets its smallest case from that.
  const CaseResults checks = check(kernel, test_case);
  for (const Result& checked : checks.results) {
    const auto timed = std::ranges::find(measured.results, checked.kernel, &Result::kernel);
    if (timed == measured.results.end() || checked.shrunk.empty()) continue;
    if (!is_failure(timed->status)) continue;
    timed->shrunk = checked.shrunk;
    timed->repro = checked.repro;
    timed->history = checked.history;
  }
  return measured;
}

}  // namespace assay
