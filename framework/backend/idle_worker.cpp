#include "framework/backend/idle_worker.h"

#include <mutex>
#include <utility>

namespace assay {
namespace {

std::mutex mutex;
std::unique_ptr<Connection> idle;
ProcessCommand its_command;

}  // namespace

void leave_idle_worker(std::unique_ptr<Connection> worker, const ProcessCommand& command) {
  const std::lock_guard lock(mutex);
  idle = std::move(worker);
  its_command = command;
}

std::unique_ptr<Connection> take_idle_worker(const ProcessCommand& command) {
  const std::lock_guard lock(mutex);
  if (command.words != its_command.words || command.settings != its_command.settings) return {};
  return std::move(idle);
}

void end_idle_worker() { leave_idle_worker(nullptr, {}); }

}  // namespace assay
