// The beginning and the end that all runs of kernels share.
#pragma once

#include <span>
#include <string>

#include "cli/program.h"
#include "validation/conclusion.h"
#include "validation/selection.h"
#include "validation/validator.h"

namespace assay {

// Completes the selection's settings, once all is parsed, and opens the program's log.
RunLog& begin_run(Selection& selection, const RunFiles& files, Program& program);

// Says how much of each model the run has. It goes to the standard error, which no listing shares.
void print_coverage(const CaseList& cases);

// Throws InputError for an option that applies to none of them. A backend that would not start is
// missing on all of `cases`.
void begin_on(const Backends& backends, const Selection& selection, std::span<const Case> cases,
              RunLog& log);

// For a run of the whole selection.
ConclusionRequest conclusion_for(const Selection& selection, const Plan& plan,
                                 const PlanRequest& request);

// Puts on each failure which contract, if any, covers those of its kernel.
void suggest_contracts(Validator& validator, int jobs, RunLog& log);

// Gives a sentence for each thing that is wrong with the run, and with no one case.
std::vector<std::string> conclude_run(std::span<const PlannedCase> cases,
                                      const ConclusionRequest& request, RunLog& log);

// Makes the files that the arguments name say that the run ended with this error.
void record_error(const std::string& error, std::span<const char* const> words, Program& program);

}  // namespace assay
