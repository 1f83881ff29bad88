#include "validation/task_result.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "validation/contract.h"
#include "validation/reproducer.h"
#include "validation/selection.h"

namespace assay {
namespace {

Result case_result(const Case& fitted, const Verdict& verdict) {
  return {.case_line = canonical_line(fitted),
          .source = fitted.source,
          .op = fitted.op->name,
          .dtype = std::string(name_of(case_dtype(fitted))),
          .seed = fitted.seed,
          .name = fitted.name,
          .count = fitted.count > 1 ? fitted.count : 0,
          .status = verdict.status,
          .error_ratio = verdict.error_ratio,
          .wrong_elements = verdict.wrong_elements,
          .vacuous = verdict.vacuous,
          .sampled = verdict.sampled,
          .message = verdict.message,
          .error_map = verdict.error_map,
          .omission = verdict.omission};
}

Result backend_result(const Backend& backend, const TaskSettings& settings, const Case& fitted,
                      const Verdict& verdict) {
  Result result = case_result(fitted, verdict);
  result.backend = backend.name;
  if (backend.device) result.device = backend.device->name;
  result.cpu = backend.machine.core;
  result.emulated = backend.is_emulated();
  if (settings.activity == Activity::timing) {
    result.threads = settings.threads;
    result.cold = settings.cold;
  }
  return result;
}

std::string refusal_text(const Refusal& refusal) {
  const std::string& kernel = refusal.task->kernel_info().name;
  if (refusal.verdict.message.empty()) return kernel + " declines";
  return fmt::format("{} declines: {}", kernel, refusal.verdict.message);
}

}  // namespace

Result task_result(const Task& task, const Case& fitted, const Verdict& verdict) {
  const KernelInfo& kernel = task.kernel_info();
  Result result = backend_result(*task.backend, *task.settings, fitted, verdict);
  result.kernel = kernel.name;
  result.allowances = allowances(kernel);
  result.tuning = named_tuning(kernel, task.tuning);
  if (is_failure(result.status)) result.repro = reproducer(task, fitted);
  return result;
}

Result unsupported_result(const TaskGroup& group, const Case& fitted,
                          std::span<const Refusal> refusals) {
  const TaskSettings& settings = *group.settings;
  std::vector<std::string> reasons;
  for (const Refusal& refusal : refusals) {
    // It was assay that left the case out, and so the backend cannot be said to lack it.
    if (refusal.verdict.omission != Omission::declined) {
      return backend_result(*group.backend, settings, fitted, refusal.verdict);
    }
    reasons.push_back(refusal_text(refusal));
  }
  Result result = backend_result(*group.backend, settings, fitted, {Status::unsupported});
  if (reasons.empty()) {
    reasons.push_back(fmt::format("no kernel for {} in {}", result.op, result.dtype));
  }
  result.message = fmt::to_string(fmt::join(reasons, "; "));
  if (settings.require_supported) {
    result.status = Status::fail;
    result.message = "unsupported: " + result.message;
    result.repro = unsupported_reproducer(group, fitted);
  }
  return result;
}

Result goldens_result(const TaskSettings& settings, const Case& fitted, const Verdict& verdict) {
  Result result = case_result(fitted, verdict);
  result.backend = reference_name;
  result.kernel = "oracle";
  if (is_failure(result.status)) result.repro = goldens_reproducer(settings, fitted);
  return result;
}

void add_unmapped(const Plan& plan, ResultSink& sink) {
  for (const Unmapped& unmapped : plan.unmapped) {
    Result result{.case_line = "# " + unmapped.source,
                  .source = unmapped.source,
                  .op = unmapped.op,
                  .backend = std::string(reference_name),
                  .count = unmapped.count > 1 ? unmapped.count : 0,
                  .status = Status::unsupported,
                  .message = unmapped.reason,
                  .omission = Omission::unmapped};
    sink.add(result);
  }
}

}  // namespace assay
