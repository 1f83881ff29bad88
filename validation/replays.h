#pragma once

#include <map>
#include <string>
#include <vector>

#include "validation/history.h"
#include "validation/plan.h"

namespace assay {

// A Replay as the command line or a results file has it.
struct SpeltReplay {
  std::vector<std::string> history = {};
  int attempts = 1;

  bool is_plain() const { return history.empty() && attempts == 1; }
};

// The tasks that are to run in a fresh worker, after earlier cases or more than once.
class Replays {
 public:
  // These throw InputError.
  void add(const Task& task, const SpeltReplay& spelt, const Catalogue& catalogue);
  void add_to_every_task(const Plan& plan, const SpeltReplay& spelt, const Catalogue& catalogue);

  // A plain one for any other task.
  const Replay& of(const Task& task) const;

 private:
  std::map<std::pair<const Case*, const KernelInfo*>, Replay> by_task_;
  std::map<const KernelInfo*, Replay> by_kernel_;
};

}  // namespace assay
