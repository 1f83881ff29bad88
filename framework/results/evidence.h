// What the results of a run show, and what they leave open.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// For Result::unfitted.
std::string line_digest(std::string_view case_line);

// Finds whether a run has a result for planned work. The run must outlive it.
class ResultIndex {
 public:
  explicit ResultIndex(const Results& run);

  // Takes out each case that has a result under the same conditions. `seed` is that of the cases
  // without their own.
  void drop_answered(std::vector<Missing>& missing, uint64_t seed) const;

 private:
  bool answers(const Missing& work, const MissingCase& wanted, uint64_t seed) const;

  std::unordered_multimap<uint64_t, const Result*> by_case_;  // a hash of the line and the seed
};

// Adds to an entry that differs only in its cases, if there is one.
void add_missing(std::vector<Missing>& missing, Missing more);

// The labels of the kernels that ran, but only on cases where they could not have failed.
std::vector<std::string> uncompared_kernels(const Results& run);
// Whether no kernel ran, here or in another shard.
bool nothing_ran(const Results& run);

}  // namespace assay
