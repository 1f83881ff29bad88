#pragma once

#include <map>

#include "validation/checking_worker.h"

namespace assay {

// One thread's worker for each backend.
class Workers {
 public:
  CheckingWorker& for_checks(const Backend& backend) {
    return workers_.try_emplace(&backend, backend).first->second;
  }
  WorkerClient& of(const Backend& backend) { return for_checks(backend).client(); }

 private:
  std::map<const Backend*, CheckingWorker> workers_;
};

}  // namespace assay
