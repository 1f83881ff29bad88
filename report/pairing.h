// Which result of a baseline each result of a run is compared with.
#pragma once

#include <vector>

#include "framework/results/results.h"

namespace assay {

// Either is null where its run has no such result.
struct ResultPair {
  const Result* before = nullptr;
  const Result* after = nullptr;
};

inline bool is_timed(const Result& result) {
  return result.median_ns > 0 || !result.samples_ns.empty();
}
inline bool is_measured(const Result& result) {
  return is_timed(result) || result.instructions > 0;
}
inline bool gave_no_answer(const Result& result) {
  return result.status == Status::crash || result.status == Status::timeout;
}

// By identity, and what is left over by all of it but the device.
std::vector<ResultPair> pair_results(const Results& before, const Results& after);

}  // namespace assay
