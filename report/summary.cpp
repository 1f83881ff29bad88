#include "report/summary.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/results/accuracy.h"
#include "framework/results/evidence.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string sentence_on(const Missing& work) {
  const std::string subject =
      kernel_heading({.backend = work.backend, .kernel = work.kernel, .cpu = work.cpu});
  const size_t count = work.cases.size();
  const std::string which =
      count == 1 ? work.cases.front().case_line : count_text(count) + " cases";
  return fmt::format("{} has no result for {}: {}", subject, which, work.cause);
}

}  // namespace

void Tally::add(const Result& result) {
  if (is_measured_accuracy(result)) {
    ++measured;
  } else if (result.status == Status::pass) {
    ++(result.vacuous ? vacuous : passed);
  } else if (result.status == Status::unsupported) {
    ++unsupported;
  } else {
    ++(is_unexpected(result) ? failed : known);
  }
}

std::string Tally::text() const {
  std::vector<std::string> parts;
  if (failed > 0) parts.push_back(fmt::format("{} failed", failed));
  if (passed > 0 || measured == 0) parts.push_back(fmt::format("{} passed", passed));
  if (measured > 0) parts.push_back(fmt::format("{} measured for accuracy", measured));
  if (vacuous > 0) parts.push_back(fmt::format("{} vacuous", vacuous));
  if (known > 0) parts.push_back(fmt::format("{} known to fail", known));
  if (unsupported > 0) parts.push_back(fmt::format("{} unsupported", unsupported));
  return fmt::to_string(fmt::join(parts, ", "));
}

Tally tally(const std::vector<Result>& results) {
  Tally counts;
  for (const Result& result : results) counts.add(result);
  return counts;
}

std::vector<std::string> gaps(const RunContext& context) {
  constexpr size_t most_named = 50;
  std::vector<std::string> sentences;
  if (context.interrupted) sentences.emplace_back("the run was interrupted");
  sentences.insert(sentences.end(), context.errors.begin(), context.errors.end());
  for (const Missing& work : context.missing) {
    if (sentences.size() < most_named) sentences.push_back(sentence_on(work));
  }
  for (const int shard : context.missing_shards) {
    if (sentences.size() >= most_named) {
      sentences.push_back(
          fmt::format("{} shards are missing in all", context.missing_shards.size()));
      break;
    }
    sentences.push_back(fmt::format("shard {}/{} is missing", shard, context.shard_count));
  }
  return sentences;
}

std::vector<std::string> gaps(const Results& run) {
  std::vector<std::string> sentences = gaps(run.context);
  for (const std::string& kernel : uncompared_kernels(run)) {
    sentences.push_back(kernel +
                        " was never really compared: every check of it was vacuous, "
                        "so that a useless output would have passed too");
  }
  return sentences;
}

Standing standing_of(const Results& run) {
  if (std::ranges::any_of(run.results, is_unexpected)) return Standing::failed;
  if (!gaps(run).empty()) return Standing::incomplete;
  return nothing_ran(run) ? Standing::nothing_ran : Standing::passed;
}

std::string idle_kernels_text(const RunContext& context) {
  constexpr size_t most_named = 8;
  const std::span<const std::string> all = context.idle_kernels;
  const auto named = all.first(std::min(most_named, all.size()));
  std::string text = fmt::format("Declined every case: {}", fmt::join(named, ", "));
  if (named.size() < all.size()) text += fmt::format(", and {} more", all.size() - named.size());
  return text;
}

std::string duration_text(double nanoseconds) {
  double value = nanoseconds;
  for (const char* unit : {"ns", "µs", "ms"}) {
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.3g} s", value);
}

std::string count_text(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t digits = text.size(); digits > 3; digits -= 3) text.insert(digits - 3, 1, ',');
  return text;
}

}  // namespace assay
