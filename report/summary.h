// What every format says of a run: its counts, its verdict and its gaps.
#pragma once

#include <string>
#include <vector>

#include "framework/results/result_text.h"
#include "framework/results/results.h"

namespace assay {

struct Tally {
  size_t passed = 0;
  size_t measured = 0;  // by `assay accuracy`, which passes nothing
  size_t vacuous = 0;
  size_t failed = 0;  // crashes and timeouts too
  size_t known = 0;
  size_t unsupported = 0;

  void add(const Result& result);
  // "3 failed, 120 passed, 4 unsupported"
  std::string text() const;
};

Tally tally(const std::vector<Result>& results);

// A sentence for each way in which a run is incomplete: interrupted, or short of a shard or of
// results that were planned.
std::vector<std::string> gaps(const RunContext& context);
// Those, and one for each kernel that was never really compared.
std::vector<std::string> gaps(const Results& run);

// The one rule behind the exit status of a run and the verdict of a report.
enum class Standing : uint8_t { passed, failed, incomplete, nothing_ran };
Standing standing_of(const Results& run);

// "Declined every case: mine/relu_fast"
std::string idle_kernels_text(const RunContext& context);

// An emulated time says nothing of speed, and so does not count.
inline bool has_true_time(const Result& result) { return result.median_ns > 0 && !result.emulated; }

// "1.25 ms"
std::string duration_text(double nanoseconds);
// "1,234,567"
std::string count_text(uint64_t count);

}  // namespace assay
