#pragma once

#include <memory>
#include <string>

#include "framework/backend/backend.h"
#include "framework/backend/connection.h"

namespace assay {

// What a worker on that machine runs on, be it real or emulated.
DeviceInfo processor_of(const Machine& machine, const Connection& worker);

// Has a worker on the machine describe the plugin, which is a file of any kind, and keeps that
// worker for the first job. Only a plugin in Python needs the catalogue. Throws InputError.
Backend start_backend(const std::string& plugin, const Machine& machine,
                      const BackendOptions& options, const Catalogue* catalogue = nullptr);

// Throws InputError.
std::unique_ptr<Connection> start_worker(const ProcessCommand& command);

}  // namespace assay
