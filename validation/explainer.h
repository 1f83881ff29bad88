#pragma once

#include <map>
#include <mutex>
#include <string>

#include "framework/backend/worker_client.h"
#include "validation/task.h"
#include "validation/verdict.h"

namespace assay {

struct ExplainOptions {
  double shrink_seconds = 10;  // for all the failures of one kernel
  bool shrink_seconds_are_per_failure = false;
  std::string dump_folder = {};
};

// Makes a failure easy to act on: saves its tensors, and finds its smallest case. Threads may share
// it.
class Explainer {
 public:
  // Makes the folder for dumps, and throws InputError if it cannot be written.
  Explainer(const Catalogue& catalogue, ExplainOptions options);

  void explain(WorkerClient& worker, const Task& task, const Case& fitted, const Verdict& verdict,
               Result& result);

 private:
  // What the failures of one kernel have used and learnt so far.
  struct Investigation {
    std::mutex mutex;
    double seconds = 0;
    int dumps = 0;
    std::map<std::string, bool> fails;  // by case line and tuning
  };

  Investigation& investigation_of(const KernelInfo& kernel);
  void add_smallest_case(WorkerClient& worker, const Task& task, Investigation& investigation,
                         Result& result) const;

  const Catalogue& catalogue_;
  ExplainOptions options_;
  std::mutex mutex_;
  std::map<const KernelInfo*, Investigation> investigations_;
};

}  // namespace assay
