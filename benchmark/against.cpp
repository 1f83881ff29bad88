// The part of a BenchRun that judges one build against another.
#include <algorithm>
#include <cmath>

#include "benchmark/bench_run.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/summary.h"

namespace assay {
namespace {

// Anything that might be a slowdown, or that looks like a gain.
bool is_suspect(const Effect& effect, double threshold) {
  return effect.ratio > 1 + threshold / 2 || effect.ratio < 1 - threshold ||
         effect.interval.high > 1 + threshold;
}

std::string figures_of(const Duel& duel) {
  if (duel.before_ns.empty()) {
    return fmt::format("{} -> {} instructions", duel.before.instructions, duel.after.instructions);
  }
  return fmt::format("{} -> {}", duration_text(median(duel.before_ns)),
                     duration_text(median(duel.after_ns)));
}

Finding speed_finding(const Duel& duel, const Effect& effect, const Result& result) {
  const FindingKind kind = kind_of(effect.verdict);
  return {kind, &result, figures_of(duel), effect.ratio, effect.interval.low, effect.interval.high};
}

// For a duel that one side did not pass.
std::optional<Finding> correctness_finding(const Duel& duel, const Result& result) {
  const Status before = duel.before.verdict.status;
  if (is_unexpected(result) && !is_failure(before)) {
    return Finding{FindingKind::new_failure, &result, result.message};
  }
  if (result.status == Status::unsupported && before == Status::pass) {
    return Finding{FindingKind::lost_coverage, &result, "it passed, and is now unsupported"};
  }
  if (result.status == Status::pass && is_failure(before)) {
    return Finding{FindingKind::fixed, &result, "it failed, and now passes"};
  }
  return {};
}

}  // namespace

// The first samples raised the suspicion, so they would bias the verdict, and are dropped.
void BenchRun::measure_again(Entry& entry) {
  const auto& [test_case, backend, baseline] = pairings_[entry.pairing];
  Duel again = run_duel_afresh(contestant(*baseline, *entry.old_kernel, *test_case),
                               contestant(*backend, *entry.kernel, *test_case),
                               workload(*test_case), options_.timing, options_.thresholds.time);
  if (interrupted()) return;
  if (again.both_passed()) again.after = entry.outcome->after;
  entry.outcome = std::move(again);
  record(entry);
}

Comparison BenchRun::compare() {
  Comparison comparison;
  std::vector<const Entry*> timed;
  std::vector<const Entry*> counted;
  for (Entry& entry : entries_) {
    if (!entry.result || interrupted()) continue;
    const bool emulated_time =
        pairings_[entry.pairing].backend->is_emulated() && !entry.outcome->before_ns.empty();
    if (!emulated_time && !entry.outcome->before_ns.empty() &&
        is_suspect(entry.outcome->effect(), options_.thresholds.time)) {
      measure_again(entry);
    }
    if (entry.outcome->before.verdict.status != Status::unsupported) ++comparison.matched;
    if (!entry.outcome->both_passed()) {
      const auto finding = correctness_finding(*entry.outcome, observer_.results[*entry.result]);
      if (finding) comparison.findings.push_back(*finding);
    } else if (emulated_time) {
      ++comparison.refused;
    } else {
      (entry.outcome->before_ns.empty() ? counted : timed).push_back(&entry);
    }
  }

  for (const auto& [entries, threshold] : {std::pair{&timed, options_.thresholds.time},
                                           {&counted, options_.thresholds.instructions}}) {
    std::vector<Effect> effects;
    for (const Entry* entry : *entries) effects.push_back(entry->outcome->effect());
    judge(effects, threshold);
    for (size_t i = 0; i < effects.size(); ++i) {
      const Entry& entry = *(*entries)[i];
      comparison.findings.push_back(
          speed_finding(*entry.outcome, effects[i], observer_.results[*entry.result]));
    }
  }
  sort_findings(comparison);
  return comparison;
}

}  // namespace assay
