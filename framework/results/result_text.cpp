#include "framework/results/result_text.h"

#include <fmt/ranges.h>

#include <array>
#include <ostream>
#include <vector>

#include "framework/results/reproducer_notes.h"
#include "framework/results/results.h"
#include "framework/support/text.h"
#include "framework/support/utf8.h"

namespace assay {

std::string kernel_label(const Result& result) {
  return result.kernel.empty() ? result.backend : result.backend + "/" + result.kernel;
}

std::string setting_label(const Result& result) {
  std::vector<std::string> parts;
  if (!result.device.empty()) parts.push_back(result.device);
  if (!result.cpu.empty()) parts.push_back(result.cpu);
  if (result.threads > 1) parts.push_back(fmt::format("{} threads", result.threads));
  if (result.cold) parts.emplace_back("cold");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string kernel_heading(const Result& result) {
  if (result.cpu.empty()) return kernel_label(result);
  return fmt::format("{} ({})", kernel_label(result), setting_label(result));
}

std::string result_heading(const Result& result) {
  constexpr std::array labels{"PASS", "FAIL", "CRASH", "TIMEOUT", "UNSUPPORTED"};
  const char* const label =
      is_vacuous(result) ? "VACUOUS" : labels.at(static_cast<size_t>(result.status));
  return fmt::format("{}  {}   {}", label, kernel_heading(result), result.case_line);
}

std::string result_details(const Result& result) {
  std::vector<std::string> lines;
  if (!result.source.empty()) lines.push_back("from " + result.source);
  if (!result.message.empty()) lines.push_back(result.message);
  if (result.error_map.size() > 1) lines.push_back(result.error_map);
  if (!result.shrunk.empty()) {
    lines.push_back("smallest failing case:  " + result.shrunk);
    if (!result.note.empty()) lines.back() += fmt::format("   ({})", result.note);
  } else if (is_failure(result.status) && !result.note.empty()) {
    lines.push_back(result.note);
  }
  if (!result.history.empty()) {
    lines.push_back(history_label(result) + ":");
    for (const std::string& step : abridged_history(result)) lines.push_back("  " + step);
  }
  if (!result.suggestion.empty()) lines.push_back(result.suggestion);
  if (!result.repro.empty()) lines.push_back(result.repro);
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  stream << printable(result_heading(result));
  const std::string details = printable(result_details(result));
  for (const std::string_view line : split(details, '\n')) stream << "\n  " << line;
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const CaseResults& results) {
  for (const Result& result : results.results) stream << "\n" << result;
  // What GoogleMock appends must not run on from a reproducer.
  return stream << "\n";
}

}  // namespace assay
