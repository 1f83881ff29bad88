// Runs kernels in a worker process.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/case/case.h"
#include "framework/protocol/session.h"
#include "framework/results/results.h"
#include "framework/support/interrupts.h"

namespace assay {

class Connection;

struct Job {
  size_t kernel = 0;  // its index in Backend::kernels
  const Case* test_case = nullptr;
  // Each is a value for every input. Constant inputs are taken from the first.
  std::vector<std::span<const Tensor>> data_sets = {};
  std::vector<Session> sessions = {};
  int threads = 1;
  std::vector<int64_t> tuning = {};  // empty: the defaults
  double timeout_seconds = 60;
};

struct Outcome {
  // `pass` means only that every run ended without a memory fault or a sanitizer's finding.
  Status status = Status::pass;
  std::string message = {};
  // Dense, for every run of every session in order, up to the one that went wrong.
  std::vector<std::vector<Tensor>> outputs = {};
  // No worker can be started any more, as when a board is gone. Every later job ends so, at once.
  bool backend_lost = false;
};

// Starts its worker when first needed, and again after a crash or a hang. For one thread at a time.
class WorkerClient {
 public:
  explicit WorkerClient(const Backend& backend);
  ~WorkerClient();

  Outcome run(const Job& job);

 private:
  const Backend& backend_;
  std::unique_ptr<Connection> worker_;
};

}  // namespace assay
