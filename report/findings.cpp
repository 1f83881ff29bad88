#include "report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::array kind_names{"new failure", "lost coverage", "slower",       "error growth",
                                "fixed",       "faster",        "inconclusive", "same"};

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

std::string Comparison::text() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < kind_names.size(); ++index) {
    const auto kind = static_cast<FindingKind>(index);
    const size_t number = count(kind);
    const bool plural = kind == FindingKind::new_failure && number > 1;
    if (number > 0)
      parts.push_back(fmt::format("{} {}{}", number, name_of(kind), plural ? "s" : ""));
  }
  return parts.empty() ? "no changes" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace assay
