#pragma once

#include "framework/backend/worker_client.h"
#include "validation/task.h"

namespace assay {

// Asks a kernel's `prepare` about cases, on inputs of zeros, and runs nothing.
class Probe {
 public:
  Probe(WorkerClient& worker, size_t kernel, const TaskSettings& settings)
      : worker_(worker), kernel_(kernel), settings_(settings) {}

  // To go by what it declares.
  // A case on which `prepare` fails counts as accepted, so that the run shows the fault.
  bool accepts(const Case& test_case);
  // After a hang or several such faults, it asks no more and accepts nothing.
  bool has_given_up() const;
  bool has_hung() const { return has_hung_; }

 private:
  WorkerClient& worker_;
  size_t kernel_;
  const TaskSettings& settings_;
  int faults_ = 0;
  bool has_hung_ = false;
};

}  // namespace assay
