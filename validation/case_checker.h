// Everything that a kernel is put through on one case.
#pragma once

#include <deque>
#include <vector>

#include "framework/backend/worker_client.h"
#include "validation/expectation.h"

namespace assay {

struct CheckOptions {
  uint64_t seed = 1;
  double timeout_seconds = 60;
  // More than one, and no power of two, so that work does not divide evenly.
  int threads = 3;
};

// Kernels that declare the same terms share inputs and the oracle's work.
class CaseChecker {
 public:
  // `fitted` must outlive this.
  CaseChecker(const Case& fitted, const CheckOptions& options) : case_(fitted), options_(options) {}

  // `tuning` is empty for the kernel's defaults.
  Verdict check(WorkerClient& worker, const Backend& backend, size_t kernel,
                const std::vector<int64_t>& tuning = {});

 private:
  struct Draws {
    Terms terms;
    std::vector<Expectation> expectations;
  };

  std::vector<Expectation>& expectations(const Terms& terms);

  const Case& case_;
  CheckOptions options_;
  std::deque<Draws> draws_;
};

}  // namespace assay
