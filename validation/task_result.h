// Results for each part of a plan. `fitted` is the case with its outputs fitted. Every failure
// comes with its reproducer.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "framework/results/result_sink.h"
#include "validation/plan.h"
#include "validation/verdict.h"

namespace assay {

Result task_result(const Task& task, const Case& fitted, const Verdict& verdict);

struct Refusal {
  const Task* task;
  Verdict verdict;
};

// For a group in which no kernel ran: `unsupported`, or a failure under --require-supported.
Result unsupported_result(const TaskGroup& group, const Case& fitted,
                          std::span<const Refusal> refusals);

// A result that names the group's backend and conditions, and has `line` in place of a case.
Result caseless_result(const TaskGroup& group, std::string_view line);

// Holds the oracle to the case's `expect=`. Gives a result if the plan asks for one.
std::optional<Result> goldens_result(const PlannedCase& planned, const Case& fitted,
                                     const TaskSettings& settings);
// Does so for a whole plan of timings.
void add_wrong_goldens(const Plan& plan, ResultSink& sink);

// What stands in the place of results that there will not be.
Missing missing_group(const TaskGroup& group, std::string cause);
Missing missing_task(const Task& task, std::string cause);
Missing missing_goldens(const Case& test_case, std::string cause);
Missing missing_backend(const FailedBackend& backend, std::span<const Case> cases,
                        const TaskSettings& settings);
// Before anything has run.
std::vector<Missing> all_missing(std::span<const PlannedCase> cases);

// An `unsupported` result for each thing in an input that no case line can express.
void add_unmapped(const Plan& plan, ResultSink& sink);

}  // namespace assay
