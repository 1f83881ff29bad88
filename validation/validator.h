// From a case to its results on every backend, with each failure explained.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "framework/backend/tuning.h"
#include "validation/case_checker.h"

namespace assay {

struct ValidationOptions {
  CheckOptions check;
  std::vector<std::string> kernel_globs;
  bool require_supported = false;
  double shrink_seconds = 10;  // for all the failures of one kernel
  std::string dump_folder;
  std::string command = "assay validate";  // begins a reproducer
  std::string repro_flags;                 // and ends it
};

// The backend that stands for the oracle, where it is checked against goldens.
Backend reference_backend();

// Shared by the threads of a run.
class Validator {
 public:
  Validator(const std::vector<Backend>& backends, const Catalogue& catalogue,
            ValidationOptions options)
      : backends_(backends),
        catalogue_(catalogue),
        options_(std::move(options)),
        lost_(backends.size()) {}

  // One thread's workers, by backend.
  using Workers = std::map<size_t, WorkerClient>;

  // For each of `backends`: a result for each kernel that accepts the case, or one `unsupported`.
  // A backend that was lost gives none.
  std::vector<std::vector<Result>> validate(const Case& test_case, std::span<const size_t> backends,
                                            Workers& workers);

 private:
  // What the failures of one kernel have used and learnt so far.
  struct Investigation {
    std::mutex mutex;
    double seconds = 0;
    int dumps = 0;
    std::map<std::string, bool> fails;  // by case line
  };

  struct Subject {
    const Case& unfitted;
    const Case& fitted;
    const Backend& backend;
    WorkerClient& worker;
  };

  Result check_reference(const Case& fitted, const Backend& backend) const;
  std::vector<Result> check_kernels(const Subject& subject, CaseChecker& checker);
  void explain(const Subject& subject, size_t kernel, const Verdict& verdict, Result& result);
  std::string repro(const Case& fitted, const Backend& backend, const KernelInfo* kernel) const;

  const std::vector<Backend>& backends_;
  const Catalogue& catalogue_;
  ValidationOptions options_;
  std::vector<std::atomic<bool>> lost_;  // by backend: no worker can be started any more
  TuningCache tunings_;
  std::mutex huge_case_;
  std::mutex investigations_mutex_;
  std::map<const KernelInfo*, Investigation> investigations_;
};

}  // namespace assay
