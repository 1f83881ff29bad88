#pragma once

#include <cstddef>
#include <vector>

namespace assay {

struct SamplingOptions {
  int repetitions = 0;  // of samples; 0: until the median is well known
  double least_seconds = 0.05;
  double budget_seconds = 1;
};

// Decides when a kernel has been sampled enough.
class StoppingRule {
 public:
  explicit StoppingRule(const SamplingOptions& options) : options_(options) {}

  void add_measurement(double nanoseconds) { samples_.push_back(nanoseconds); }
  // `seconds` have gone into sampling so far.
  bool is_finished(double seconds) const;

 private:
  bool median_is_well_known() const;

  SamplingOptions options_;
  std::vector<double> samples_;
};

}  // namespace assay
