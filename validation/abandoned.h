#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "framework/results/results.h"
#include "validation/task.h"

namespace assay {

// The backends and kernels whose remaining tasks a run does not try. Threads may share it.
class Abandoned {
 public:
  // No worker can be started for it any more.
  void lose(const Backend& backend, const std::string& cause);
  // Counts a kernel's hangs, but for those that are known. Each costs a whole timeout.
  void note(const Task& task, const Result& result);

  bool is_lost(const Backend& backend);
  // Why it is not to be run, if it is not.
  std::optional<std::string> cause(const Task& task);

 private:
  std::mutex mutex_;
  std::map<const Backend*, std::string> lost_;
  std::map<const KernelInfo*, int> hangs_;
};

}  // namespace assay
