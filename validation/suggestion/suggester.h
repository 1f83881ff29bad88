// Says which contract, if any, covers the failures of a kernel. It never applies one.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "validation/suggestion/contract_trials.h"
#include "validation/verdict.h"

namespace assay {

struct Suggestion {
  std::string backend;
  std::string kernel;
  std::string sentence;
  std::string contract = {};  // the kernel's whole line; empty if none covers its failures

  // Puts it on a result, if that is one of the failures.
  void annotate(Result& result) const;
};

// Threads may share it.
class Suggester {
 public:
  // For each kernel. With 0 it suggests nothing.
  explicit Suggester(double seconds) : seconds_(seconds) {}

  void note(const Task& task, const Case& fitted, const Verdict& failure);
  // For the failures that were noted since the last call.
  std::vector<Suggestion> suggest(int jobs);

 private:
  double seconds_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::vector<FailedTask>> failures_;
};

}  // namespace assay
