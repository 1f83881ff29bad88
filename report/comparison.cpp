#include "report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/summary.h"

namespace assay {
namespace {

using Index = std::map<std::string, const Result*>;

struct Pair {
  const Result* before = nullptr;
  const Result* after = nullptr;
};

bool is_timed(const Result& result) { return result.median_ns > 0 || !result.samples_ns.empty(); }
bool is_measured(const Result& result) { return is_timed(result) || result.instructions > 0; }

std::span<const double> samples_of(const Result& result) {
  return result.samples_ns.empty() ? std::span(&result.median_ns, 1) : result.samples_ns;
}

// Of several results with one identity, as under several seeds, the one that says the most.
Index index_of(const Results& run) {
  const auto weight = [](const Result& result) {
    return std::tuple{
        is_unexpected(result), is_failure(result.status), result.status == Status::pass,
        is_measured(result),   !result.vacuous,           result.error_ratio.value_or(0)};
  };
  Index index;
  for (const Result& result : run.results) {
    const Result*& kept = index[identity(result)];
    if (kept == nullptr || weight(result) > weight(*kept)) kept = &result;
  }
  return index;
}

std::string identity_on_any_device(Result result) {
  result.device.clear();
  result.cpu.clear();
  return identity(result);
}

// By identity, and what is left over by all of it but the device.
std::vector<Pair> pair_up(const Results& before, const Results& after) {
  Index unmatched = index_of(before);
  std::vector<Pair> pairs;
  for (const auto& [key, result] : index_of(after)) {
    const auto old = unmatched.extract(key);
    pairs.push_back({old ? old.mapped() : nullptr, result});
  }
  std::multimap<std::string, const Result*> elsewhere;
  for (const auto& [key, result] : unmatched) {
    elsewhere.emplace(identity_on_any_device(*result), result);
  }
  for (Pair& pair : pairs) {
    if (pair.before != nullptr || elsewhere.empty()) continue;
    const auto old = elsewhere.extract(identity_on_any_device(*pair.after));
    if (old) pair.before = old.mapped();
  }
  for (const auto& [key, result] : elsewhere) pairs.push_back({result, nullptr});
  return pairs;
}

std::vector<std::string> setting_warnings(const RunContext& before, const RunContext& after,
                                          std::span<const Pair> pairs) {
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
bool can_decide(const Pair& pair, size_t comparisons) {
  const size_t m = samples_of(*pair.before).size();
  const size_t n = samples_of(*pair.after).size();
  double smallest_p = 2;
  for (size_t i = 1; i <= m; ++i) smallest_p *= static_cast<double>(i) / static_cast<double>(n + i);
  return smallest_p * static_cast<double>(comparisons) <= significance;
}

void add_time_findings(std::span<const Pair> timed, double threshold, Comparison& comparison) {
  std::vector<Effect> effects;
  for (const auto& [before, after] : timed) {
    effects.push_back(independent_effect(samples_of(*before), samples_of(*after)));
  }
  judge(effects, threshold);
  size_t undecidable = 0;
  for (size_t i = 0; i < timed.size(); ++i) {
    const auto& [before, after] = timed[i];
    const bool inconclusive = effects[i].verdict == Change::inconclusive;
    if (inconclusive && !can_decide(timed[i], timed.size())) ++undecidable;
    const std::string figures = fmt::format("{} -> {}", duration_text(median(samples_of(*before))),
                                            duration_text(median(samples_of(*after))));
    comparison.findings.push_back(speed_finding(effects[i], *after, figures));
  }
  if (undecidable == 0) return;
  comparison.warnings.push_back(fmt::format(
      "{} of the timings have too few samples to show a change; raise --repetitions", undecidable));
}

}  // namespace

std::optional<Finding> correctness_finding(const Result* before, const Result* after) {
  const bool failed = before != nullptr && is_failure(before->status);
  if (after != nullptr && is_unexpected(*after) && !failed) {
    const std::string_view separator = after->message.empty() ? "" : ": ";
    return Finding{FindingKind::new_failure, after,
                   fmt::format("{}{}{}", name_of(after->status), separator, after->message)};
  }
  if (failed && after != nullptr && after->status == Status::pass) {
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
  const std::vector<Pair> pairs = pair_up(before, after);
  Comparison comparison;
  comparison.warnings = setting_warnings(before.context, after.context, pairs);
  std::vector<Pair> timed;
  for (const auto& [old, now] : pairs) {
    if (auto finding = correctness_finding(old, now))
      comparison.findings.push_back(std::move(*finding));
    if (old == nullptr || now == nullptr) continue;
    ++comparison.matched;
    if (old->status != Status::pass || now->status != Status::pass) continue;
    const bool both_timed = is_timed(*old) && is_timed(*now);
    if (both_timed && !old->emulated && !now->emulated) {
      timed.push_back({old, now});
    } else if (old->instructions > 0 && now->instructions > 0) {
      comparison.findings.push_back(count_finding(*old, *now, thresholds.instructions));
    } else if (both_timed) {
      ++comparison.refused;
    } else if (is_measured(*old) && is_measured(*now)) {
      comparison.findings.push_back({FindingKind::inconclusive, now, "the instruments differ"});
    }
  }
  add_time_findings(timed, thresholds.time, comparison);
  if (comparison.refused > 0) {
    comparison.warnings.push_back(
        fmt::format("refusing to compare {} emulated times, which say nothing of speed; use "
                    "--instrument instructions",
                    comparison.refused));
  }
  sort_findings(comparison);
  return comparison;
}

}  // namespace assay
