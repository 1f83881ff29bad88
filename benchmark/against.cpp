// The part of a BenchRun that judges one build against another.
#include <map>
#include <set>

#include "benchmark/bench_run.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/summary.h"
#include "report/worsening.h"

namespace assay {
namespace {

// Anything that might be a slowdown, or that looks like a gain.
bool is_suspect(const Effect& effect, double threshold) {
  return effect.ratio > 1 + threshold / 2 || effect.ratio < 1 - threshold ||
         effect.interval.high > 1 + threshold;
}

std::string figures_of(const PairedTiming& timing) {
  if (!timing.has_times()) {
    return fmt::format("{} -> {} instructions", timing.before.instructions,
                       timing.after.instructions);
  }
  return fmt::format("{} -> {}", duration_text(median(timing.before_ns)),
                     duration_text(median(timing.after_ns)));
}

double untimed_ns(const Measurement& measured) {
  return median(measured.load_samples_ns) + median(measured.store_samples_ns);
}

// A gain that load and store have lost again may be work that was moved out of the timed span.
bool gain_went_untimed(const PairedTiming& timing) {
  const double gain_ns = median(timing.before_ns) - median(timing.after_ns);
  const double loss_ns = untimed_ns(timing.after) - untimed_ns(timing.before);
  return gain_ns > 0 && loss_ns > gain_ns / 2;
}

struct TimedResult {
  const PairedTiming* timing;
  const Result* result;
};

void add_speed_findings(std::span<const TimedResult> compared, double threshold,
                        Comparison& comparison) {
  std::vector<Effect> effects;
  for (const TimedResult& each : compared) effects.push_back(each.timing->effect());
  judge(effects, threshold);
  for (size_t i = 0; i < effects.size(); ++i) {
    const PairedTiming& timing = *compared[i].timing;
    Finding finding = speed_finding(effects[i], *compared[i].result, figures_of(timing));
    if (finding.kind == FindingKind::faster && gain_went_untimed(timing)) {
      finding.kind = FindingKind::inconclusive;
      finding.detail += fmt::format("; but load and store, which are not timed: {} -> {}",
                                    duration_text(untimed_ns(timing.before)),
                                    duration_text(untimed_ns(timing.after)));
    }
    comparison.findings.push_back(std::move(finding));
  }
}

Finding vacuous_finding(const PairedTiming& timing, const Result& result) {
  if (timing.before.has_figures()) {
    return {FindingKind::lost_coverage, &result, "its check is now vacuous, so it has no time"};
  }
  return {FindingKind::inconclusive, &result, "a check is vacuous, so there is nothing to compare"};
}

std::string loosening_of(const TaskPair& pair) {
  if (pair.task == nullptr || pair.baseline == nullptr) return {};
  const auto declared_by = [](const Task& task) {
    return Result{.allowances = allowances(task.kernel_info()),
                  .contract = task.kernel_info().contract};
  };
  return loosening(declared_by(*pair.baseline), declared_by(*pair.task));
}

}  // namespace

// The first samples raised the suspicion, so they would bias the verdict, and are dropped.
void BenchRun::measure_again(Benchmark& benchmark, double threshold) {
  PairedTiming again = time_in_rounds(tuned(*benchmark.pair.baseline), tuned(*benchmark.pair.task),
                                      workload_of(*benchmark.group), threshold);
  if (interrupted()) return;
  if (again.has_figures()) again.after = benchmark.timing->after;
  benchmark.timing = std::move(again);
  record(benchmark);
}

Comparison BenchRun::compare(const Thresholds& thresholds) {
  Comparison comparison;
  std::vector<TimedResult> timed;
  std::vector<TimedResult> counted;
  std::set<std::string> loosened;
  for (Benchmark& benchmark : benchmarks_) {
    if (!benchmark.result || interrupted()) continue;
    const PairedTiming& timing = *benchmark.timing;
    const bool emulated = benchmark.group->backend->is_emulated();
    if (timing.has_times() && !emulated && is_suspect(timing.effect(), thresholds.time)) {
      measure_again(benchmark, thresholds.time);
    }
    const Result& result = *benchmark.result;
    if (!timing.before.declined()) ++comparison.matched;
    if (std::string how = loosening_of(benchmark.pair); !how.empty()) {
      const bool is_first = loosened.insert(kernel_label(result)).second;
      if (is_first)
        comparison.findings.push_back({FindingKind::looser_contract, &result, std::move(how)});
    }
    if (!timing.both_passed()) {
      const Result before{.status = timing.before.verdict.status};
      if (const auto finding = correctness_finding(&before, &result)) {
        comparison.findings.push_back(*finding);
      }
    } else if (!timing.has_figures()) {
      comparison.findings.push_back(vacuous_finding(timing, result));
    } else if (!timing.has_times()) {
      counted.push_back({&timing, &result});
    } else if (emulated) {
      ++comparison.refused;
    } else {
      timed.push_back({&timing, &result});
    }
  }
  add_speed_findings(timed, thresholds.time, comparison);
  add_speed_findings(counted, thresholds.instructions, comparison);
  sort_findings(comparison);
  return comparison;
}

void BenchRun::note_findings(const Comparison& comparison) {
  std::map<const Result*, const Finding*> findings;
  for (const Finding& finding : comparison.findings) findings[finding.result] = &finding;
  for (Benchmark& benchmark : benchmarks_) {
    if (!benchmark.result || !findings.contains(&*benchmark.result)) continue;
    const Finding& finding = *findings.at(&*benchmark.result);
    std::string note = fmt::format("against the old build: {}", name_of(finding.kind));
    if (finding.ratio > 0) note += " " + effect_text(finding);
    add_note(*benchmark.result, note);
    sink_.replace(benchmark.result_number, *benchmark.result);
  }
}

}  // namespace assay
