#pragma once

#include <map>

#include "framework/backend/worker_client.h"

namespace assay {

// One thread's worker for each backend.
class Workers {
 public:
  WorkerClient& of(const Backend& backend) {
    return clients_.try_emplace(&backend, backend).first->second;
  }

 private:
  std::map<const Backend*, WorkerClient> clients_;
};

}  // namespace assay
