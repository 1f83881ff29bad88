#include "report/findings_text.h"

#include <fmt/core.h>

#include "report/escape.h"
#include "report/summary.h"

namespace assay {
namespace {

constexpr size_t shown_of_a_kind = 25;

void print_finding(const Finding& finding) {
  const Result& result = *finding.result;
  const std::string setting = setting_label(result);
  fmt::print("{:<13}  {}   {}{}\n", name_of(finding.kind), one_line(kernel_label(result)),
             one_line(result.case_line), setting.empty() ? "" : one_line("   [" + setting + "]"));
  const std::string effect = effect_text(finding);
  fmt::print("  {}{}{}\n", effect, effect.empty() ? "" : "   ", one_line(finding.detail));
  if (finding.kind <= FindingKind::worse_failure && !result.repro.empty()) {
    fmt::print("  {}\n", one_line(result.repro));
  }
}

}  // namespace

void print_findings(const Comparison& comparison, bool all) {
  size_t rank = 0;  // within its kind
  for (size_t i = 0; i < comparison.findings.size(); ++i) {
    const Finding& finding = comparison.findings[i];
    rank = i > 0 && comparison.findings[i - 1].kind == finding.kind ? rank + 1 : 0;
    if (!all && finding.kind == FindingKind::same) break;
    if (all || rank < shown_of_a_kind) {
      print_finding(finding);
    } else if (rank == shown_of_a_kind) {
      fmt::print("... and {} more; --all lists them\n", comparison.count(finding.kind) - rank);
    }
  }
}

}  // namespace assay
