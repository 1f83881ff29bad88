#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "framework/support/stopwatch.h"
#include "validation/checking_worker.h"

namespace assay {

struct ExplainOptions {
  double shrink_seconds = 10;  // for all the failures of one kernel
  bool shrink_seconds_are_per_failure = false;
  std::string dump_folder = {};
  double suggest_seconds = 30;  // for the contract of one kernel
};

// Makes a failure easy to act on: saves its tensors, finds what it takes to show it again, and
// finds its smallest case. Threads may share it.
class Explainer {
 public:
  // Makes the folder for dumps, and throws InputError if it cannot be written.
  Explainer(const Catalogue& catalogue, ExplainOptions options);
  ~Explainer();

  // The failure is that of the worker's last check, which was made under `given`.
  void explain(CheckingWorker& worker, const Task& task, const Case& fitted, const Verdict& verdict,
               const Replay& given, Result& result);

 private:
  struct Investigation;
  class Inquiry;

  Investigation& investigation_of(const KernelInfo& kernel);

  const Catalogue& catalogue_;
  ExplainOptions options_;
  const Stopwatch run_time_;
  std::atomic<double> seconds_on_plain_tries_ = 0;
  std::mutex mutex_;
  std::map<const KernelInfo*, std::unique_ptr<Investigation>> investigations_;
};

}  // namespace assay
