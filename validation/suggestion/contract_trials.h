// Checks a kernel's failing cases again, under other contracts.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <vector>

#include "framework/support/stopwatch.h"
#include "validation/workers.h"

namespace assay {

// A task that failed, with a case of its own.
struct FailedTask {
  std::shared_ptr<const Case> fitted;
  Task task;
  // Unset where no value was wrong, as after a crash or a stray write.
  std::optional<double> error_ratio = {};
};

struct OutOfTime : std::exception {};

// Words are tried on a few cases, the witnesses. Those that pass there are tried on all. The calls
// throw OutOfTime, also when the run is interrupted.
class ContractTrials {
 public:
  enum class Outcome : uint8_t { fails, shows_nothing, passes };

  ContractTrials(std::vector<FailedTask> failures, Workers& workers, const Stopwatch& stopwatch,
                 double seconds);

  const std::vector<FailedTask>& failures() const { return failures_; }
  size_t confirmed() const { return confirmed_; }

  // Each of these adds the words to the kernel's own contract.
  Outcome on_witnesses(const Contract& words);
  bool no_witness_fails(const Contract& words) { return on_witnesses(words) != Outcome::fails; }
  Outcome on(const FailedTask& failure, const Contract& words);
  // If not, the case that failed is now a witness.
  bool no_failure_remains(const Contract& words);

  void add_witness(FailedTask witness) { witnesses_.push_back(std::move(witness)); }

 private:
  std::vector<FailedTask> failures_;
  std::vector<FailedTask> witnesses_;
  Workers& workers_;
  const Stopwatch& stopwatch_;
  double seconds_;
  std::map<std::pair<std::shared_ptr<const Case>, std::string>, Outcome> known_;
  size_t next_failure_ = 0;
  size_t confirmed_ = 0;  // under the words that were last tried on all
};

}  // namespace assay
