#include "framework/backend/worker_source.h"

#include <fmt/ranges.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <utility>

#include "framework/backend/idle_worker.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Saves a worker's requests, if ASSAY_RECORD names a folder, and says how to run them again.
void record_if_asked(Connection& worker, const ProcessCommand& command) {
  const char* const folder = std::getenv("ASSAY_RECORD");
  if (folder == nullptr || *folder == '\0') return;
  static std::atomic<int> count = 0;
  std::error_code reported_by_record_to;
  std::filesystem::create_directory(folder, reported_by_record_to);
  const std::string path = fmt::format("{}/{}.requests", folder, ++count);
  worker.process().record_to(path);
  std::vector<std::string> words;
  if (!command.settings.empty()) words.emplace_back("env");
  for (const std::string& setting : command.settings) words.push_back(shell_quoted(setting));
  for (const std::string& word : command.words) words.push_back(shell_quoted(word));
  fmt::print(stderr, "replay: {} --replay {}\n", fmt::join(words, " "), shell_quoted(path));
}

}  // namespace

WorkerSource::WorkerSource(ProcessCommand command, protocol::LoadPlugin load)
    : command_(std::move(command)), load_(std::move(load)) {}

protocol::Plugin WorkerSource::load_into(Connection& worker) {
  record_if_asked(worker, command_);
  // A file of Python may compile an extension as it is imported.
  constexpr double import_seconds = 600;
  const bool is_python = !load_.catalogue.empty();
  protocol::Plugin plugin;
  worker.exchange(is_python ? import_seconds : start_up_seconds, [&] {
    worker.send(load_);
    plugin = worker.receive<protocol::Plugin>();
  });
  if (plugin.has_line_counts) worker.process().expect_files();
  return plugin;
}

void WorkerSource::open_device(Connection& worker, const protocol::OpenDevice& request) {
  if (!device_) device_ = request;
  worker.exchange(start_up_seconds, [&] {
    worker.send(request);
    worker.receive_ok();
  });
}

void WorkerSource::keep(std::unique_ptr<Connection> worker) {
  const std::lock_guard lock(mutex_);
  spare_ = std::move(worker);
}

std::shared_ptr<WorkerSource> WorkerSource::started_by(ProcessCommand command) const {
  auto source = std::make_shared<WorkerSource>(std::move(command), load_);
  source->device_ = device_;
  return source;
}

void WorkerSource::retire(std::unique_ptr<Connection> worker) {
  if (!worker) return;
  if (is_handing_on_ && worker->usable()) return keep(std::move(worker));
  std::string fault = worker->close();
  const std::lock_guard lock(mutex_);
  if (exit_fault_.empty()) exit_fault_ = std::move(fault);
}

std::string WorkerSource::exit_fault() {
  const std::lock_guard lock(mutex_);
  return exit_fault_;
}

void WorkerSource::hand_on(const std::function<void()>& let_go) {
  is_handing_on_ = true;
  let_go();
  is_handing_on_ = false;
  if (spare_) leave_idle_worker(std::move(spare_), command_);
}

void WorkerSource::take_over() {
  std::unique_ptr<Connection> worker = take_idle_worker(command_);
  if (!worker) return;
  try {
    load_into(*worker);
    if (device_) open_device(*worker, *device_);
  } catch (const WorkerFault&) {
    return;  // a fresh one will show whether the plugin is at fault
  }
  keep(std::move(worker));
}

std::unique_ptr<Connection> WorkerSource::start() {
  auto worker = std::make_unique<Connection>(command_);
  load_into(*worker);
  if (device_) open_device(*worker, *device_);
  return worker;
}

std::unique_ptr<Connection> WorkerSource::take() {
  constexpr int most_attempts = 3;
  for (int attempt = 1;; ++attempt) {
    {
      const std::lock_guard lock(mutex_);
      if (spare_) return std::move(spare_);
      if (!lost_.empty()) throw WorkerFault(Status::crash, lost_);
    }
    try {
      return start();
    } catch (const std::runtime_error& error) {
      if (attempt == most_attempts || interrupted()) {
        const std::lock_guard lock(mutex_);
        lost_ = fmt::format("cannot start another worker: {}", error.what());
        continue;
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(300 * attempt));
  }
}

}  // namespace assay
