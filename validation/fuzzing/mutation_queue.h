#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "validation/fuzzing/mutation.h"

namespace assay {

// Hands numbered mutations from the thread that learns to those that run cases.
class MutationQueue {
 public:
  void put(size_t number, Mutation mutation) {
    const std::lock_guard lock(mutex_);
    mutations_.emplace(number, std::move(mutation));
    changed_.notify_all();
  }

  // Waits for it. Nothing if the queue is closed, or `has_ended()` turns true, before it comes.
  std::optional<Mutation> take(size_t number, const auto& has_ended) {
    constexpr std::chrono::milliseconds tick(60);
    std::unique_lock lock(mutex_);
    while (!mutations_.contains(number)) {
      if (is_closed_ || has_ended()) return std::nullopt;
      changed_.wait_for(lock, tick);
    }
    return std::move(mutations_.extract(number).mapped());
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<size_t, Mutation> mutations_;
  bool is_closed_ = false;
};

}  // namespace assay
