#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/backend/connection.h"

namespace assay {

// A plugin, and where it is to run.
struct Candidate {
  std::string plugin;
  std::string architecture;
  std::string cpu = {};          // the core to emulate, if any
  std::string opencl_file = {};  // for the plugin that runs a bare .cl file
};

// The device that --device names is not there, which is an error even for a default backend.
struct NoSuchDevice : InputError {
  using InputError::InputError;
};

// Starts a worker, has it describe the plugin, and keeps it for the first job. Throws InputError.
Backend start_backend(const Candidate& candidate, const BackendOptions& options);

// These throw InputError.
std::unique_ptr<Connection> start_worker(const ProcessCommand& command);
std::vector<DeviceInfo> opencl_devices(Connection& worker);

DeviceInfo host_device(const protocol::Hello& hello);

}  // namespace assay
