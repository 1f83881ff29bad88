// What every format says of a run: its counts, its verdict and its gaps.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// A failure that --known does not accept.
inline bool is_unexpected(const Result& result) {
  return is_failure(result.status) && result.known.empty();
}

struct Tally {
  size_t passed = 0;
  size_t failed = 0;  // crashes and timeouts too
  size_t known = 0;
  size_t unsupported = 0;

  void add(const Result& result);
  // "3 failed, 120 passed, 4 unsupported"
  std::string text() const;
};

Tally tally(const std::vector<Result>& results);

// A sentence for each way in which a run is incomplete: interrupted, or short of a shard.
std::vector<std::string> gaps(const RunContext& context);

// "neon/gather_rows"
std::string kernel_label(const Result& result);
// The rest of its identity, if any: "cortex-a53, 4 threads, cold".
std::string setting_label(const Result& result);
// The message, the smallest failing case, the map and the reproducer, a line or more each.
std::string failure_details(const Result& result);

// "1.25 ms"
std::string duration_text(double nanoseconds);

}  // namespace assay
