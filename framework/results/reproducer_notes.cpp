#include "framework/results/reproducer_notes.h"

#include <fmt/core.h>

#include <ranges>

#include "framework/results/results.h"

namespace assay {
namespace {

constexpr const char* untried = "the reproducer was not tried";

}  // namespace

void note_untried(Result& result) { add_note(result, untried); }

void note_intermittent(Result& result, int failures, int tries) {
  add_note(result,
           fmt::format("intermittent: failed in {} of {} tries in fresh workers", failures, tries));
}

bool is_untried(const Result& result) { return result.note.find(untried) != std::string::npos; }

std::string history_label(const Result& result) {
  if (is_untried(result)) return "may need earlier cases in the same worker";
  return "needs earlier cases in the same worker";
}

std::vector<std::string> abridged_history(const Result& result) {
  constexpr size_t most_lines = 8;
  constexpr size_t longest_line = 300;
  std::vector<std::string> lines;
  for (const std::string& line : result.history | std::views::take(most_lines)) {
    lines.push_back(line.substr(0, longest_line));
    if (line.size() > longest_line) lines.back() += "...";
  }
  const size_t left_out = result.history.size() - lines.size();
  if (left_out > 0) lines.push_back(fmt::format("and {} more", left_out));
  return lines;
}

}  // namespace assay
