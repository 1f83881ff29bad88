// From a planned case to its results, with each failure explained.
#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "validation/case_checker.h"
#include "validation/explainer.h"
#include "validation/plan.h"
#include "validation/workers.h"

namespace assay {

struct ValidatedCase {
  CaseResults goldens;
  std::vector<CaseResults> groups;  // empty for a backend that was lost
};

// Shared by the threads of a run.
class Validator {
 public:
  // Throws InputError.
  Validator(const Catalogue& catalogue, ExplainOptions options)
      : explainer_(catalogue, std::move(options)) {}

  ValidatedCase validate(const PlannedCase& planned, const TaskSettings& settings,
                         Workers& workers);

 private:
  CaseResults check_group(const TaskGroup& group, const Case& fitted, CaseChecker& checker,
                          WorkerClient& worker);
  bool is_lost(const Backend& backend);

  Explainer explainer_;
  std::mutex enormous_turn_;
  std::mutex lost_mutex_;
  std::set<const Backend*> lost_;  // no worker can be started for these any more
};

}  // namespace assay
