#include "validation/abandoned.h"

#include <fmt/core.h>

namespace assay {

void Abandoned::lose(const Backend& backend, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  lost_.try_emplace(&backend, cause);
}

void Abandoned::note(const Task& task, const Result& result) {
  if (result.status != Status::timeout || !is_unexpected(result)) return;
  const std::lock_guard lock(mutex_);
  ++hangs_[&task.kernel_info()];
}

bool Abandoned::is_lost(const Backend& backend) {
  const std::lock_guard lock(mutex_);
  return lost_.contains(&backend);
}

std::optional<std::string> Abandoned::cause(const Task& task) {
  constexpr int most_hangs = 3;
  const std::lock_guard lock(mutex_);
  if (const auto lost = lost_.find(task.backend); lost != lost_.end()) return lost->second;
  const auto hangs = hangs_.find(&task.kernel_info());
  if (hangs == hangs_.end() || hangs->second < most_hangs) return std::nullopt;
  return fmt::format("it was given up after {} timeouts", most_hangs);
}

}  // namespace assay
