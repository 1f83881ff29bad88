// What is to be measured: which kernels, in which dtypes and with which parameters.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "benchmark/accuracy/input_order.h"
#include "datasets/registry.h"
#include "framework/backend/worker_client.h"
#include "validation/selection.h"

namespace assay {

// A case for each dtype and each setting of parameters of the selected kernels' ops, or the
// selection's own lines. Throws InputError, with the cause, if there is nothing to measure.
CaseList accuracy_cases(const Selection& selection, std::span<const Backend> backends,
                        const Registry& registry);

// The tasks of each kernel.
std::vector<std::vector<Task>> tasks_by_kernel(const Plan& plan, const Selection& selection);

// A task, with shapes that its kernel accepts. Both cases are fitted.
struct Subject {
  Task task;
  Case bulk;
  // So short that a loop's tail does the work, which may have a formula of its own.
  std::optional<Case> tail;

  // How many times fewer inputs it gets, for being slow to run.
  int thinning() const;
};

// Nothing if the kernel declines every shape that is tried, and then `refusal` has its words.
// Throws WorkerFault.
std::optional<Subject> find_subject(const Task& task, WorkerClient& worker, std::string& refusal);

// The values of an input that the contract lets a kernel be given. There may be none.
RankRange declared_ranks(const Case& test_case, size_t input, const Contract& contract);

// "gelu f32 approximate=tanh"
std::string function_text(const Case& test_case);

}  // namespace assay
