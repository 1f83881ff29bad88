// What stands behind a Kernel of the installed headers.
#pragma once

#include <assay/kernel.h>

#include <mutex>
#include <optional>

#include "validation/selection.h"
#include "validation/validator.h"

namespace assay {

// The backend of a Kernel as it is started for one activity, and its workers.
class KernelRunner {
 public:
  // Throws InputError.
  KernelRunner(Selection selection, const Catalogue& catalogue);
  KernelRunner(const KernelOptions& options, Activity activity);

  // It holds one case with one group.
  Plan plan(const TestCase& test_case) const;
  // Every check of the case, but for the suggestion of a contract.
  CaseResults check(const TestCase& test_case, Validator& validator);
  const Backend& backend() const { return backends_.found.front(); }
  TaskSettings& settings() { return selection_.settings; }
  Workers& workers() { return workers_; }

 private:
  Selection selection_;
  Backends backends_;
  Backends unsanitized_;
  TuningCache tunings_;
  Workers workers_;
};

// Puts on the failures among these what the validator suggests for them.
void add_suggestions(Validator& validator, CaseResults& checked);

struct Kernel::State {
  KernelOptions options;
  std::mutex turn = {};
  std::optional<KernelRunner> checking = {};
  std::optional<KernelRunner> timing = {};
  ResultSink no_sink = {};
  std::optional<Validator> validator = {};
};

}  // namespace assay
