#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "validation/validator.h"

namespace assay {

// Threads that validate cases in their order, ahead of the one thread that collects the results.
class RunAhead {
 public:
  // Validates the case of each number from 0 up, and gives nothing past the last.
  using Step = std::function<std::optional<ValidatedCase>(size_t number, Workers& workers)>;

  RunAhead(int jobs, Step step);
  ~RunAhead();

  // Waits for a case's results. Gives nothing if there is no such case, or it was interrupted.
  std::optional<ValidatedCase> collect(size_t number);

 private:
  void work();

  Step step_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<size_t, ValidatedCase> finished_;
  int working_;
  std::exception_ptr error_;
  std::vector<std::thread> threads_;
};

}  // namespace assay
