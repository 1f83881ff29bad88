#include "report/summary.h"

#include <fmt/ranges.h>

#include "framework/support/text.h"

namespace assay {

void Tally::add(const Result& result) {
  if (result.status == Status::pass) {
    ++passed;
  } else if (result.status == Status::unsupported) {
    ++unsupported;
  } else {
    ++(is_unexpected(result) ? failed : known);
  }
}

std::string Tally::text() const {
  std::vector<std::string> parts;
  if (failed > 0) parts.push_back(fmt::format("{} failed", failed));
  parts.push_back(fmt::format("{} passed", passed));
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
  for (const int shard : context.missing_shards) {
    if (sentences.size() == most_named) {
      sentences.push_back(
          fmt::format("{} shards are missing in all", context.missing_shards.size()));
      break;
    }
    sentences.push_back(fmt::format("shard {}/{} is missing", shard, context.shard_count));
  }
  return sentences;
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
