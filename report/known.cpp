#include "report/known.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/summary.h"

namespace assay {
namespace {

std::vector<std::string> words_of(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  std::vector<std::string> words;
  for (size_t start = text.find_first_not_of(blanks); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(blanks, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

// All that a pattern can name, in lower case.
std::vector<std::string> terms_of(const Result& result) {
  std::vector<std::string> terms = words_of(lower_case(result.case_line));
  terms.push_back(lower_case(kernel_label(result)));
  using Field = std::pair<std::string_view, std::string_view>;
  for (const auto& [key, value] :
       {Field{"backend", result.backend}, Field{"kernel", result.kernel}, Field{"op", result.op},
        Field{"dtype", result.dtype}, Field{"device", result.device}, Field{"cpu", result.cpu},
        Field{"status", name_of(result.status)}}) {
    if (value.empty()) continue;
    terms.push_back(lower_case(value));
    terms.push_back(fmt::format("{}={}", key, terms.back()));
  }
  return terms;
}

bool matches_all(const std::vector<std::string>& globs, const std::vector<std::string>& terms) {
  return std::ranges::all_of(globs, [&](const std::string& glob) {
    return std::ranges::any_of(terms,
                               [&](const std::string& term) { return matches_glob(glob, term); });
  });
}

}  // namespace

KnownFailures::KnownFailures(const std::string& path) {
  const std::string contents = read_file(path);
  std::string_view text = contents;
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) refuse("{}: not text; save it as UTF-8", path);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  int number = 0;
  for (const std::string_view line : split(text, line_end)) {
    Entry entry{.source = fmt::format("{}:{}", path, ++number)};
    const size_t hash = line.find('#');
    entry.globs = words_of(lower_case(line.substr(0, hash)));
    if (entry.globs.empty()) continue;
    if (hash != std::string_view::npos)
      entry.reason = fmt::to_string(fmt::join(words_of(line.substr(hash + 1)), " "));
    if (entry.reason.empty()) {
      refuse("{}: a known failure needs its reason: PATTERN # REASON", entry.source);
    }
    entries_.push_back(std::move(entry));
  }
}

void KnownFailures::mark(Result& result) const {
  if (entries_.empty() || !is_failure(result.status)) return;
  const std::vector<std::string> terms = terms_of(result);
  for (const Entry& entry : entries_) {
    if (!matches_all(entry.globs, terms)) continue;
    result.known = entry.reason;
    return;
  }
}

std::vector<std::string> KnownFailures::now_passing(const std::vector<Result>& results) const {
  if (entries_.empty()) return {};
  std::vector<Tally> tallies(entries_.size());
  for (const Result& result : results) {
    // An entry for one kind of failure is still about the cases that no longer fail that way.
    std::vector<std::string> terms = terms_of(result);
    terms.insert(terms.end(),
                 {"fail", "crash", "timeout", "status=fail", "status=crash", "status=timeout"});
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (matches_all(entries_[i].globs, terms)) tallies[i].add(result);
    }
  }
  std::vector<std::string> sentences;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (tallies[i].passed == 0 || tallies[i].failed + tallies[i].known > 0) continue;
    const Entry& entry = entries_[i];
    sentences.push_back(one_line(fmt::format("{}: known failure '{}' now passes ({})", entry.source,
                                             fmt::join(entry.globs, " "), entry.reason)));
  }
  return sentences;
}

}  // namespace assay
