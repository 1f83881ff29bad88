#include "report/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "framework/results/migration.h"
#include "report/pairing.h"
#include "report/summary.h"
#include "report/worsening.h"

namespace assay {
namespace {

std::span<const double> samples_of(const Result& result) {
  return result.samples_ns.empty() ? std::span(&result.median_ns, 1) : result.samples_ns;
}

std::vector<std::string> setting_warnings(const RunContext& before, const RunContext& after,
                                          std::span<const ResultPair> pairs) {
  std::set<std::string> warnings;
  const auto differ = [&](std::string_view what, const std::string& old, const std::string& now) {
    if (old.empty() || now.empty() || old == now) return;
    warnings.insert(fmt::format("the runs used different {}: {}, then {}", what, old, now));
  };
  differ("devices", before.cpu, after.cpu);
  for (const auto& [old, now] : pairs) {
    if (old == nullptr || now == nullptr) continue;
    differ("devices", old->device, now->device);
    differ("devices", old->cpu, now->cpu);
  }
  for (size_t i = 0; i < before.devices.size(); ++i) {
    const DeviceInfo& old = before.devices[i];
    const auto now = std::ranges::find(after.devices, old.name, &DeviceInfo::name);
    if (now != after.devices.end()) {
      differ("drivers", old.driver, now->driver);
    } else if (i < after.devices.size()) {
      differ("devices", old.name, after.devices[i].name);
    }
  }
  for (const std::string& gap : gaps(before)) warnings.insert("in the old results, " + gap);
  for (const std::string& gap : gaps(after)) warnings.insert("in the new results, " + gap);
  return {warnings.begin(), warnings.end()};
}

// Why a result that passed no longer vouches for its case, or nothing.
std::string loss_of(const Result& before, const Result* after) {
  if (after == nullptr) return "it passed, and now did not run";
  if (after->status == Status::unsupported) return "it passed, and is now unsupported";
  if (after->status != Status::pass) return {};
  if (after->vacuous && !before.vacuous) return "it is now vacuous";
  if (is_measured(before) && !is_measured(*after)) return "it is no longer measured";
  return {};
}

FindingKind kind_of(Change verdict) {
  switch (verdict) {
    case Change::same:
      return FindingKind::same;
    case Change::faster:
      return FindingKind::faster;
    case Change::slower:
      return FindingKind::slower;
    default:
      return FindingKind::inconclusive;
  }
}

Finding count_finding(const Result& before, const Result& after, double threshold) {
  const auto old_count = static_cast<double>(before.instructions);
  const double growth = static_cast<double>(after.instructions) - old_count;
  FindingKind kind = growth > 0 ? FindingKind::slower : FindingKind::faster;
  if (growth == 0 || std::abs(growth) / old_count < threshold) kind = FindingKind::same;
  const double ratio = 1 + growth / old_count;
  return {
      kind,  &after, fmt::format("{} -> {} instructions", before.instructions, after.instructions),
      ratio, ratio,  ratio};
}

// Whether the samples could reach significance at all, were every new one above every old one.
bool can_decide(const ResultPair& pair, size_t comparisons) {
  const size_t m = samples_of(*pair.before).size();
  const size_t n = samples_of(*pair.after).size();
  double smallest_p = 2;
  for (size_t i = 1; i <= m; ++i) smallest_p *= static_cast<double>(i) / static_cast<double>(n + i);
  return smallest_p * static_cast<double>(comparisons) <= significance;
}

void add_time_findings(std::span<const ResultPair> timed, double threshold,
                       Comparison& comparison) {
  std::vector<Effect> effects;
  for (const auto& [before, after] : timed) {
    effects.push_back(independent_effect(samples_of(*before), samples_of(*after)));
  }
  judge(effects, threshold);
  for (size_t i = 0; i < timed.size(); ++i) {
    const auto& [before, after] = timed[i];
    ++(can_decide(timed[i], timed.size()) ? comparison.judged_speeds : comparison.undersampled);
    const std::string figures = fmt::format("{} -> {}", duration_text(median(samples_of(*before))),
                                            duration_text(median(samples_of(*after))));
    comparison.findings.push_back(speed_finding(effects[i], *after, figures));
  }
  if (comparison.undersampled == 0) return;
  comparison.warnings.push_back(
      fmt::format("{} of the timings have too few samples to show a change; raise --repetitions",
                  comparison.undersampled));
}

void add_speed_findings(std::span<const ResultPair> pairs, Thresholds thresholds,
                        Comparison& comparison) {
  std::vector<ResultPair> timed;
  for (const auto& [old, now] : pairs) {
    if (old->status != Status::pass || now->status != Status::pass) continue;
    const bool both_timed = is_timed(*old) && is_timed(*now);
    if (both_timed && !old->emulated && !now->emulated) {
      timed.push_back({old, now});
    } else if (old->instructions > 0 && now->instructions > 0) {
      ++comparison.judged_speeds;
      comparison.findings.push_back(count_finding(*old, *now, thresholds.instructions));
    } else if (both_timed) {
      ++comparison.refused;
    } else if (is_measured(*old) && is_measured(*now)) {
      ++comparison.unlike_measures;
      comparison.findings.push_back({FindingKind::inconclusive, now, "the instruments differ"});
    }
  }
  add_time_findings(timed, thresholds.time, comparison);
  if (comparison.refused == 0) return;
  comparison.warnings.push_back(
      fmt::format("refusing to compare {} emulated times, which say nothing of speed; use "
                  "--instrument instructions",
                  comparison.refused));
}

// An allowance belongs to a kernel, so it is shown once, on the kernel's first case.
void add_allowance_findings(std::span<const ResultPair> pairs, Comparison& comparison) {
  std::set<std::pair<std::string, std::string>> shown;
  for (const auto& [old, now] : pairs) {
    const std::vector<std::string> gained = gained_allowances(*old, *now);
    if (gained.empty()) continue;
    const std::string detail = fmt::to_string(fmt::join(gained, ", "));
    if (!shown.emplace(kernel_label(*now), detail).second) continue;
    comparison.findings.push_back({FindingKind::new_allowance, now, detail});
  }
}

// A contract belongs to a kernel too, whether or not the runs have a case in common.
void add_contract_findings(const Results& before, const Results& after, Comparison& comparison) {
  std::map<std::string, const Result*> earlier;
  for (const Result& result : before.results) {
    if (!result.kernel.empty() && !is_caseless(result)) earlier[kernel_label(result)] = &result;
  }
  std::set<std::pair<std::string, std::string>> seen;
  for (const Result& now : after.results) {
    if (now.contract.empty() || !seen.emplace(kernel_label(now), now.contract).second) continue;
    const auto old = earlier.find(kernel_label(now));
    if (old == earlier.end()) continue;
    if (std::string how = loosening(*old->second, now); !how.empty()) {
      comparison.findings.push_back({FindingKind::looser_contract, &now, std::move(how)});
    }
  }
}

// Release 0.1 saw fewer of the checks that cannot fail. One that is seen now was no coverage then.
bool was_vacuous_unnoticed(const RunContext& context, const Result* before, const Result* after) {
  return is_of_release_0_1(context) && before != nullptr && after != nullptr &&
         is_vacuous(*after) && before->allowances == after->allowances;
}

// Which cases are generated depends on the seed and on what the kernel accepts, so such a case is
// lost only if its kernel passes none of its dtype any more.
std::vector<ResultPair> pairs_but_for_redrawn(const Results& before, const Results& after) {
  const auto slice_of = [](const Result& result) {
    return std::tie(result.backend, result.kernel, result.cpu, result.dtype);
  };
  std::set<decltype(slice_of(Result()))> still_checked;
  for (const Result& result : after.results) {
    if (result.status == Status::pass && !result.vacuous) still_checked.insert(slice_of(result));
  }
  std::vector<ResultPair> pairs = pair_results(before, after);
  std::erase_if(pairs, [&](const ResultPair& pair) {
    return pair.after == nullptr && pair.before->generated &&
           still_checked.contains(slice_of(*pair.before));
  });
  return pairs;
}

}  // namespace

std::optional<Finding> correctness_finding(const Result* before, const Result* after) {
  const bool failed = before != nullptr && is_failure(before->status);
  if (after != nullptr && is_unexpected(*after) && !failed) {
    const std::string_view separator = after->message.empty() ? "" : ": ";
    return Finding{FindingKind::new_failure, after,
                   fmt::format("{}{}{}", name_of(after->status), separator, after->message)};
  }
  if (failed && after != nullptr && after->status == Status::pass && !after->vacuous) {
    return Finding{FindingKind::fixed, after, "it failed, and now passes"};
  }
  if (before == nullptr || before->status != Status::pass) return {};
  if (std::string loss = loss_of(*before, after); !loss.empty()) {
    return Finding{FindingKind::lost_coverage, after != nullptr ? after : before, std::move(loss)};
  }
  if (after->status != Status::pass || !before->error_ratio || !after->error_ratio) return {};
  // Another order of summing moves a small error about, which is no news.
  const double old_error = *before->error_ratio;
  if (*after->error_ratio < std::max(1.5 * old_error, old_error + 0.05)) return {};
  return Finding{FindingKind::error_growth, after,
                 fmt::format("{:.3g} -> {:.3g} of the bound", old_error, *after->error_ratio)};
}

Finding speed_finding(const Effect& effect, const Result& result, std::string figures) {
  return {.kind = kind_of(effect.verdict),
          .result = &result,
          .detail = std::move(figures),
          .ratio = effect.ratio,
          .low = effect.interval.low,
          .high = effect.interval.high};
}

void sort_findings(Comparison& comparison) {
  const auto order = [](const Finding& finding) {
    return std::pair{finding.kind, finding.ratio > 0 ? -std::abs(std::log(finding.ratio)) : 0};
  };
  std::ranges::stable_sort(comparison.findings, {}, order);
}

Comparison compare_runs(const Results& before, const Results& after, Thresholds thresholds) {
  const std::vector<ResultPair> pairs = pairs_but_for_redrawn(before, after);
  Comparison comparison;
  comparison.warnings = setting_warnings(before.context, after.context, pairs);
  comparison.gaps = gaps(after);
  std::vector<ResultPair> matched;
  for (const auto& [old, now] : pairs) {
    auto finding = correctness_finding(old, now);
    if (finding && !was_vacuous_unnoticed(before.context, old, now)) {
      comparison.findings.push_back(std::move(*finding));
    }
    if (old == nullptr || now == nullptr) continue;
    matched.push_back({old, now});
    if (is_vacuous(*now) || now->status == Status::unsupported) ++comparison.unchecked;
    const bool same_seed =
        old->seed.value_or(before.context.seed) == now->seed.value_or(after.context.seed);
    if (std::string how = worsening(*old, *now, same_seed); !how.empty()) {
      comparison.findings.push_back({FindingKind::worse_failure, now, std::move(how)});
    }
  }
  comparison.matched = matched.size();
  add_contract_findings(before, after, comparison);
  add_allowance_findings(matched, comparison);
  add_speed_findings(matched, thresholds, comparison);
  sort_findings(comparison);
  return comparison;
}

}  // namespace assay
