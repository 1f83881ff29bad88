// From a planned case to its results, with each failure explained.
#pragma once

#include <vector>

#include "framework/results/result_sink.h"
#include "validation/abandoned.h"
#include "validation/case_checker.h"
#include "validation/explainer.h"
#include "validation/memory_budget.h"
#include "validation/plan.h"
#include "validation/replays.h"
#include "validation/suggestion/suggester.h"
#include "validation/task_result.h"
#include "validation/workers.h"

namespace assay {

// What became of a group's tasks, or of a case's goldens.
struct Checked : CaseResults {
  std::vector<Missing> missing = {};

  void hand_to(ResultSink& sink);
};

struct ValidatedCase {
  Checked goldens;
  std::vector<Checked> groups;
};

// Shared by the threads of a run.
class Validator {
 public:
  // The sink marks and keeps each result at once; adding it is left to the caller. Cases that run
  // side by side take at most `max_memory` together. Throws InputError.
  Validator(const Catalogue& catalogue, ExplainOptions options, uint64_t max_memory,
            ResultSink& sink, Replays replays = {});

  ValidatedCase validate(const PlannedCase& planned, const TaskSettings& settings,
                         Workers& workers);
  // For each kernel that has failed since the last call.
  std::vector<Suggestion> suggest_contracts(int jobs) { return suggester_.suggest(jobs); }

 private:
  void check_case(const PlannedCase& planned, const TaskSettings& settings, Workers& workers,
                  ValidatedCase& validated);
  Checked check_group(const TaskGroup& group, const Case& fitted, CaseChecker& checker,
                      CheckingWorker& worker);
  // Adds its result, its refusal or what is missing. `checker` is for `fitted`.
  void check_task(const Task& planned, const Case& fitted, bool was_moved, CaseChecker& checker,
                  CheckingWorker& worker, Checked& checked, std::vector<Refusal>& refusals);
  void keep(Checked& checked);

  Suggester suggester_;
  Explainer explainer_;
  MemoryBudget memory_;
  ResultSink& sink_;
  const Replays replays_;
  Abandoned abandoned_;
};

}  // namespace assay
