#include "report/known.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/results/result_text.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/escape.h"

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

// The longest stretch of a glob that has no wildcard.
size_t longest_literal(std::string_view glob) {
  size_t longest = 0;
  size_t length = 0;
  bool in_brackets = false;
  for (const char letter : glob) {
    in_brackets = in_brackets || letter == '[';
    length = in_brackets || letter == '*' || letter == '?' ? 0 : length + 1;
    in_brackets = in_brackets && letter != ']';
    longest = std::max(longest, length);
  }
  return longest;
}

// How a field can be matched without its name.
enum class Bare : uint8_t {
  any_glob,
  spelt_out,  // `*max*` and `t*` are meant for ops, not for a "GPU Max" or a timeout
  never,      // a core may have the name of an op
};

struct Field {
  std::string_view name;
  std::string value;
  Bare bare = Bare::any_glob;

  bool matches(std::string_view glob) const {
    constexpr size_t fewest_spelt_out = 4;
    if (value.empty()) return false;
    const size_t equals = glob.find('=');
    if (equals != std::string_view::npos && glob.substr(0, equals) == name) {
      return matches_glob(glob.substr(equals + 1), value);
    }
    if (bare == Bare::never || !matches_glob(glob, value)) return false;
    return bare == Bare::any_glob || glob == value || longest_literal(glob) >= fewest_spelt_out;
  }
};

// All that a pattern can name of a result, in lower case.
class NameableParts {
 public:
  NameableParts(const Result& result, std::initializer_list<Status> statuses)
      : words_(words_of(lower_case(result.case_line))),
        fields_{{"backend", lower_case(result.backend)},
                {"kernel", lower_case(result.kernel)},
                {"op", lower_case(result.op)},
                {"dtype", lower_case(result.dtype)},
                {"device", lower_case(result.device), Bare::spelt_out},
                {"cpu", lower_case(result.cpu), Bare::never}},
        is_on_host_(result.device.empty()) {
    words_.push_back(lower_case(kernel_label(result)));
    for (const Status status : statuses) {
      fields_.push_back({"status", std::string(name_of(status)), Bare::spelt_out});
    }
  }

  bool match(const std::string& glob) const {
    if (is_on_host_ && glob == "device=host") return true;
    const auto matches_word = [&](const std::string& word) { return matches_glob(glob, word); };
    const auto matches_field = [&](const Field& field) { return field.matches(glob); };
    return std::ranges::any_of(words_, matches_word) || std::ranges::any_of(fields_, matches_field);
  }

  bool match_all(const std::vector<std::string>& globs) const {
    return std::ranges::all_of(globs, [&](const std::string& glob) { return match(glob); });
  }

  // "cpu=max", if the pattern would match with that in place of its bare word. Or nothing.
  std::string word_that_needs_its_field(const std::vector<std::string>& globs) const {
    std::string corrected;
    for (const std::string& glob : globs) {
      if (match(glob)) continue;
      const auto field = std::ranges::find_if(fields_, [&](const Field& each) {
        return !each.value.empty() && matches_glob(glob, each.value);
      });
      if (field == fields_.end()) return {};
      corrected = fmt::format("{}={}", field->name, glob);
    }
    return corrected;
  }

 private:
  std::vector<std::string> words_;
  std::vector<Field> fields_;
  bool is_on_host_;
};

// What a run shows of the cases of one entry.
struct Showing {
  bool matched = false;
  bool passed = false;
  bool failed = false;
  std::string hint;

  void add(const Result& result) {
    matched = true;
    passed = passed || (result.status == Status::pass && !result.vacuous);
    failed = failed || is_failure(result.status);
  }
};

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
  const NameableParts parts(result, {result.status});
  for (const Entry& entry : entries_) {
    if (!parts.match_all(entry.globs)) continue;
    result.known = entry.reason;
    return;
  }
}

std::vector<std::string> KnownFailures::stale_entries(const std::vector<Result>& results) const {
  if (entries_.empty() || results.empty()) return {};
  std::vector<Showing> showings(entries_.size());
  for (const Result& result : results) {
    // An entry for one kind of failure is still about the cases that no longer fail that way.
    const NameableParts parts(result, {Status::fail, Status::crash, Status::timeout});
    for (size_t i = 0; i < entries_.size(); ++i) {
      Showing& showing = showings[i];
      if (parts.match_all(entries_[i].globs)) {
        showing.add(result);
      } else if (!showing.matched && showing.hint.empty()) {
        showing.hint = parts.word_that_needs_its_field(entries_[i].globs);
      }
    }
  }

  // One file may serve many runs, of which this is one.
  constexpr size_t most_unmatched_named = 10;
  size_t unmatched = 0;
  std::vector<std::string> sentences;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    const Showing& showing = showings[i];
    const auto say = [&](const std::string& news) {
      sentences.push_back(one_line(fmt::format("{}: known failure '{}' {}", entry.source,
                                               fmt::join(entry.globs, " "), news)));
    };
    if (!showing.matched && !showing.hint.empty()) {
      say(fmt::format("matches nothing in this run; did you mean {}?", showing.hint));
    } else if (showing.passed && !showing.failed) {
      say(fmt::format("now passes ({})", entry.reason));
    } else if (!showing.matched && ++unmatched <= most_unmatched_named) {
      say("matches nothing in this run");
    }
  }
  if (unmatched > most_unmatched_named) {
    sentences.push_back(
        fmt::format("{} known failures in all match nothing in this run", unmatched));
  }
  return sentences;
}

}  // namespace assay
