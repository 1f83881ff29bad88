#include "benchmark/tuner.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "benchmark/paired_timing.h"
#include "benchmark/tuning_search.h"
#include "framework/support/interrupts.h"
#include "framework/support/stopwatch.h"
#include "validation/case_checker.h"

namespace assay {
namespace {

// The least sample, since interference only adds time and the samples are few.
double cost_of(const Measurement& measured) {
  if (!measured.has_figures()) return HUGE_VAL;
  if (measured.samples_ns.empty()) return static_cast<double>(measured.instructions);
  return std::ranges::min(measured.samples_ns);
}

// The case's own first.
std::vector<std::optional<Fill>> fills_to_check(const Case& test_case) {
  std::vector<std::optional<Fill>> fills = {test_case.fill};
  // Drawing the inputs of a large case again and again would take longer than the search.
  if (!needs_fill(test_case) || size_class(test_case) > SizeClass::medium) return fills;
  for (const Fill fill : suitable_fills(test_case)) {
    if (fill != test_case.fill) fills.emplace_back(fill);
  }
  return fills;
}

}  // namespace

Tuner::Tuner(const Backend& backend, const SamplingOptions& sampling, double seconds)
    : sampling_(sampling),
      seconds_(seconds),
      worker_(backend),
      rival_worker_(backend),
      checking_worker_(backend) {
  if (sampling_.repetitions == 0) sampling_.repetitions = 7;
}

Verdict Tuner::check_every_fill(const Task& task) {
  for (const std::optional<Fill>& fill : fills_to_check(*task.test_case)) {
    Case filled = *task.test_case;
    filled.fill = fill;
    fit_outputs(filled);
    Verdict verdict = CaseChecker(filled, task.settings->seed).check(checking_worker_, task);
    if (is_failure(verdict.status)) return verdict;
  }
  return {};
}

// The best of many noisy timings is flattered, so it must beat the defaults once more.
std::optional<double> Tuner::gain_in_a_rematch(const Task& task, Workload& workload) {
  constexpr double worthwhile_ratio = 0.99;
  const TunedKernel defaults{.worker = rival_worker_,
                             .task = task.with_tuning(default_tuning(task.kernel_info())),
                             .falls_back = false};
  const PairedTiming timing =
      time_in_turns(defaults, candidate(task), workload, {.if_quick = 30, .if_slow = 10});
  worker_.replace_worker();  // it may have been pinned
  if (!timing.has_figures() || timing.effect().interval.high > worthwhile_ratio) return {};
  return 1 / timing.effect().ratio;
}

TuneOutcome Tuner::tune(const Task& task, Workload& workload) {
  const Stopwatch stopwatch;
  const Tuning defaults = default_tuning(task.kernel_info());
  TuneOutcome outcome;
  std::map<Tuning, Measurement> measurements;
  const auto cost = [&](const Tuning& tuning) {
    Measurement& measured = measurements[tuning];
    measured = measure_alone(candidate(task.with_tuning(tuning)), workload, sampling_);
    if (tuning == defaults) outcome.defaults = measured.verdict;
    ++outcome.tried;
    if (measured.declined()) ++outcome.declined;
    if (is_failure(measured.verdict.status)) {
      outcome.rejections.push_back({tuning, measured.verdict});
    }
    return cost_of(measured);
  };
  const auto in_time = [&] {
    // A kernel whose defaults decline the case is not meant for it.
    const bool suits_the_case = outcome.defaults.status != Status::unsupported;
    return suits_the_case && !outcome.defaults.vacuous && stopwatch.seconds() < seconds_ &&
           !interrupted();
  };
  const std::vector<Tuning> ranking = search_tunings(task.kernel_info(), cost, in_time);
  if (outcome.defaults.vacuous) return outcome;

  const bool defaults_pass = outcome.defaults.status == Status::pass;
  if (defaults_pass) outcome.winner = measurements[defaults];
  int rematches_left = 3;
  for (const Tuning& tuning : ranking) {
    const bool defaults_stand = defaults_pass && (tuning == defaults || rematches_left == 0);
    if (defaults_stand || interrupted()) break;
    const Task finalist = task.with_tuning(tuning);
    if (Verdict verdict = check_every_fill(finalist); is_failure(verdict.status)) {
      outcome.rejections.push_back({tuning, std::move(verdict)});
      continue;
    }
    if (defaults_pass) {
      --rematches_left;
      outcome.gain = gain_in_a_rematch(finalist, workload);
      if (!outcome.gain) continue;
    }
    outcome.winner = measurements[tuning];
    break;
  }
  return outcome;
}

}  // namespace assay
