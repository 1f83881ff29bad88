#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "framework/backend/connection.h"

namespace assay {

// Starts the workers of one backend. Threads may share it.
class WorkerSource {
 public:
  WorkerSource(ProcessCommand command, protocol::LoadPlugin load);

  // Has a worker that has only said hello load the plugin. Throws WorkerFault.
  protocol::Plugin load_into(Connection& worker);
  // Has it open a device, as every later worker will.
  void open_device(Connection& worker, const protocol::OpenDevice& request);
  // Keeps a worker that has been through those, for the next take().
  void keep(std::unique_ptr<Connection> worker);
  // For the same plugin and device.
  std::shared_ptr<WorkerSource> started_by(ProcessCommand command) const;

  // A worker that is ready for jobs. Throws WorkerFault, and at once when starting has failed
  // several times in a row, as when a board is gone.
  std::unique_ptr<Connection> take();
  // Ends a worker that is no longer needed, if there is one.
  void retire(std::unique_ptr<Connection> worker);
  // How the first of those crashed as it exited, or "".
  std::string exit_fault();

  // The worker that is retired during `let_go` becomes the process's idle one: see idle_worker.h.
  void hand_on(const std::function<void()>& let_go);
  // Loads the plugin into that one, if there is one, for the next take().
  void take_over();

 private:
  std::unique_ptr<Connection> start();

  const ProcessCommand command_;
  const protocol::LoadPlugin load_;
  std::optional<protocol::OpenDevice> device_;
  std::mutex mutex_;
  std::unique_ptr<Connection> spare_;
  std::string exit_fault_;
  bool is_handing_on_ = false;
  std::string lost_;  // why no more starts are tried
};

}  // namespace assay
