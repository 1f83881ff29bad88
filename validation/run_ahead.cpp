#include "validation/run_ahead.h"

#include "framework/support/interrupts.h"

namespace assay {

RunAhead::RunAhead(int jobs, Step step) : step_(std::move(step)), working_(jobs) {
  for (int job = 0; job < jobs; ++job) threads_.emplace_back([this] { work(); });
}

RunAhead::~RunAhead() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
}

void RunAhead::work() {
  Workers workers;
  std::exception_ptr error;
  try {
    while (!stopping_ && !interrupted()) {
      const size_t number = next_++;
      std::optional<ValidatedCase> validated = step_(number, workers);
      if (!validated || interrupted()) break;
      std::unique_lock lock(mutex_);
      finished_[number] = std::move(*validated);
      lock.unlock();  // or the collector would wake only to wait for it
      changed_.notify_one();
    }
  } catch (...) {
    error = std::current_exception();
    stopping_ = true;
  }
  const std::lock_guard lock(mutex_);
  if (error) error_ = error;
  --working_;
  changed_.notify_one();
}

std::optional<ValidatedCase> RunAhead::collect(size_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return finished_.contains(number) || working_ == 0; });
  if (auto node = finished_.extract(number)) return std::move(node.mapped());
  if (error_) std::rethrow_exception(error_);
  return std::nullopt;
}

}  // namespace assay
