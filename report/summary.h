// What every format says of a run: its counts, its verdict and its gaps.
#pragma once

#include <string>
#include <vector>

#include "framework/results/result_text.h"
#include "framework/results/results.h"

namespace assay {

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

// "1.25 ms"
std::string duration_text(double nanoseconds);
// "1,234,567"
std::string count_text(uint64_t count);

}  // namespace assay
