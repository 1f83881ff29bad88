#include "benchmark/bench_run.h"

#include <algorithm>

#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "validation/task_result.h"

namespace assay {

BenchRun::BenchRun(std::vector<PairedGroup> groups, const SamplingOptions& sampling,
                   Workers& workers, Rooflines& rooflines, ResultSink& sink)
    : groups_(std::move(groups)),
      sampling_(sampling),
      workers_(workers),
      rooflines_(rooflines),
      sink_(sink) {
  for (const PairedGroup& paired : groups_) {
    for (const TaskPair& pair : paired.pairs) benchmarks_.push_back({&paired.group, pair});
  }
}

std::string BenchRun::name(size_t number) const {
  const Benchmark& benchmark = benchmarks_[number];
  const Backend& backend = *benchmark.group->backend;
  const std::string core = backend.machine.core.empty() ? "" : "@" + backend.machine.core;
  return fmt::format("{}{}/{}/{}", backend.name, core, benchmark.pair.either().kernel_info().name,
                     canonical_line(*benchmark.group->test_case));
}

std::vector<PlannedCase> BenchRun::planned_cases() const {
  std::vector<PlannedCase> cases;
  for (const PairedGroup& paired : groups_) {
    TaskGroup group = paired.group;
    for (const TaskPair& pair : paired.pairs) {
      if (pair.task != nullptr) group.tasks.push_back(*pair.task);
    }
    cases.push_back({.test_case = group.test_case, .groups = {group}});
  }
  return cases;
}

Workload& BenchRun::workload_of(const TaskGroup& group) {
  if (current_case_ == group.test_case) return *workload_;
  current_case_ = nullptr;  // in case memory runs out
  workload_.emplace(*group.test_case, group.settings->seed);
  current_case_ = group.test_case;
  return *workload_;
}

PairedTiming BenchRun::time_pair(const Benchmark& benchmark) {
  const auto [task, baseline] = benchmark.pair;
  Workload& workload = workload_of(*benchmark.group);
  if (task != nullptr && baseline != nullptr) {
    PairCount pairs{.if_quick = 40, .if_slow = 12};
    if (sampling_.repetitions > 0) pairs = {sampling_.repetitions, sampling_.repetitions};
    return time_in_turns(tuned(*baseline), tuned(*task), workload, pairs);
  }
  const Measurement absent{.verdict = {Status::unsupported, "there is no such kernel"}};
  const Measurement measured = measure_alone(tuned(benchmark.pair.either()), workload, sampling_);
  if (task == nullptr) return {.before = measured, .after = absent};
  return {.before = absent, .after = measured};
}

// So that the workers of several backends do not each hold a case.
void BenchRun::drop_pools(const TaskGroup& group) { workers_.of(*group.backend).drop_pools(); }

Result BenchRun::measure(size_t number) {
  const Result cut_short{.status = Status::unsupported, .message = "interrupted"};
  if (interrupted()) return cut_short;
  Benchmark& benchmark = benchmarks_[number];
  const Task& task = benchmark.pair.either();
  if (const auto cause = abandoned_.cause(task)) return give_up(benchmark, *cause);
  PairedTiming timing;
  try {
    timing = time_pair(benchmark);
    const bool ends_group =
        number + 1 == size() || benchmarks_[number + 1].group != benchmark.group;
    if (ends_group) drop_pools(*benchmark.group);
  } catch (const std::bad_alloc&) {
    workers_ = {};  // one may be halfway through a reply
    return give_up(benchmark, "assay ran out of memory");
  }
  if (interrupted()) return cut_short;
  for (const Verdict* verdict : {&timing.after.verdict, &timing.before.verdict}) {
    if (!verdict->backend_lost) continue;
    abandoned_.lose(*task.backend, verdict->message);
    return give_up(benchmark, verdict->message);
  }

  Result alone = result_of(benchmark, timing.after);
  if (benchmark.timing) timing.after = combined(benchmark.timing->after, timing.after);
  benchmark.timing = std::move(timing);
  record(benchmark);
  if (benchmark.result) abandoned_.note(task, *benchmark.result);
  sink_.advance(static_cast<double>(number + 1) / static_cast<double>(size()));
  return alone;
}

Result BenchRun::give_up(Benchmark& benchmark, const std::string& cause) {
  if (!benchmark.result && !benchmark.is_missing) {
    sink_.miss(benchmark.pair.task != nullptr ? missing_task(*benchmark.pair.task, cause)
                                              : missing_group(*benchmark.group, cause));
    benchmark.is_missing = true;
  }
  return {.status = Status::fail, .message = "not run: " + cause};
}

Result BenchRun::result_of(const Benchmark& benchmark, const Measurement& measured) {
  const Case& fitted = workload_of(*benchmark.group).fitted();
  if (benchmark.pair.task != nullptr)
    return measured_result(*benchmark.pair.task, fitted, measured);
  // The kernel that is gone, under the new build's name.
  Result result = measured_result(*benchmark.pair.baseline, fitted, measured);
  result.backend = benchmark.group->backend->name;
  return result;
}

void BenchRun::record(Benchmark& benchmark) {
  const PairedTiming& timing = *benchmark.timing;
  const bool is_news = !timing.after.declined() || timing.before.passed() || benchmark.result;
  if (!is_news) return;

  Result result = result_of(benchmark, timing.after);
  if (timing.after.has_figures()) rooflines_.place(*benchmark.pair.task, result, sink_);
  if (benchmark.result) {
    sink_.replace(benchmark.result_number, result);
  } else {
    benchmark.result_number = results_added_++;
    sink_.keep_and_add(result);
  }
  benchmark.result = std::move(result);
}

void BenchRun::add_unsupported(bool filtered) {
  std::span<const Benchmark> rest = benchmarks_;
  for (const PairedGroup& paired : groups_) {
    if (interrupted()) return;
    bool has_result = false;
    bool was_measured = false;
    std::vector<Refusal> refusals;
    for (const Benchmark& benchmark : rest.first(paired.pairs.size())) {
      has_result = has_result || benchmark.result || benchmark.is_missing;
      was_measured = was_measured || benchmark.timing;
      if (benchmark.timing && benchmark.pair.task != nullptr) {
        refusals.push_back({benchmark.pair.task, benchmark.timing->after.verdict});
      }
    }
    rest = rest.subspan(paired.pairs.size());
    if (has_result || (filtered && !was_measured)) continue;
    Result result = unsupported_result(paired.group, workload_of(paired.group).fitted(), refusals);
    ++results_added_;
    sink_.keep_and_add(result);
  }
}

}  // namespace assay
