// Results for each part of a plan. `fitted` is the case with its outputs fitted. Every failure
// comes with its reproducer.
#pragma once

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

// Of the oracle against the case's `expect=`.
Result goldens_result(const TaskSettings& settings, const Case& fitted, const Verdict& verdict);

// An `unsupported` result for each thing in an input that no case line can express.
void add_unmapped(const Plan& plan, ResultSink& sink);

}  // namespace assay
