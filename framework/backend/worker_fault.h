#pragma once

#include <stdexcept>
#include <string>

#include "framework/results/results.h"

namespace assay {

// Thrown when a worker does not give the reply that was asked for.
struct WorkerFault : std::runtime_error {
  WorkerFault(Status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  Status status;
};

}  // namespace assay
