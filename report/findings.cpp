#include "report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::array kind_names{"new failure",       "worse failure", "lost coverage",
                                "loosened contract", "slower",        "new allowance",
                                "error growth",      "fixed",         "faster",
                                "inconclusive",      "same"};

bool is_countable(FindingKind kind) {
  return kind == FindingKind::new_failure || kind == FindingKind::worse_failure ||
         kind == FindingKind::looser_contract || kind == FindingKind::new_allowance;
}

std::string percent(double ratio) { return fmt::format("{:+.1f}%", (ratio - 1) * 100); }

}  // namespace

std::string_view name_of(FindingKind kind) { return kind_names.at(static_cast<size_t>(kind)); }

std::string effect_text(const Finding& finding) {
  if (finding.ratio == 0) return {};
  if (finding.low == finding.high || !std::isfinite(finding.high)) return percent(finding.ratio);
  return fmt::format("{} ({} to {})", percent(finding.ratio), percent(finding.low),
                     percent(finding.high));
}

size_t Comparison::count(FindingKind kind) const {
  return std::ranges::count_if(findings,
                               [&](const Finding& finding) { return finding.kind == kind; });
}

std::string Comparison::why_not_judged() const {
  if (regressed()) return {};
  if (!gaps.empty()) return "the new run is incomplete: " + gaps.front();
  if (matched == 0) return "the two runs have no result in common";
  if (unchecked == matched)
    return "the two runs have only vacuous or unsupported results in common";
  if (judged_speeds > 0) return {};
  std::vector<std::string_view> causes;
  if (undersampled > 0)
    causes.emplace_back("the timings have too few samples; raise --repetitions");
  if (unlike_measures > 0) causes.emplace_back("times cannot be compared with instruction counts");
  if (refused > 0) causes.emplace_back("emulated times cannot be compared");
  if (causes.empty()) return {};
  return fmt::format("no measurement could be judged: {}", fmt::join(causes, "; "));
}

std::string Comparison::text() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < kind_names.size(); ++index) {
    const auto kind = static_cast<FindingKind>(index);
    const size_t number = count(kind);
    const bool plural = is_countable(kind) && number > 1;
    if (number > 0)
      parts.push_back(fmt::format("{} {}{}", number, name_of(kind), plural ? "s" : ""));
  }
  return parts.empty() ? "no changes" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace assay
