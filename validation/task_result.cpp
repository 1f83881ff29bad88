#include "validation/task_result.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/fills.h"
#include "framework/results/evidence.h"
#include "validation/contract.h"
#include "validation/goldens.h"
#include "validation/offers.h"
#include "validation/reproducer.h"
#include "validation/selection.h"

namespace assay {
namespace {

// Of a check, where they are not the default.
int check_threads(const TaskSettings& settings) {
  const bool is_unusual = settings.activity == Activity::checking &&
                          settings.threads != default_threads(Activity::checking);
  return is_unusual ? settings.threads : 0;
}

bool is_sanitized(const Backend& backend) {
  return std::ranges::count(backend.selection, "--sanitize") > 0;
}

Result case_result(const Case& planned, const Case& fitted, const Verdict& verdict) {
  const bool was_fitted =
      planned.signature.outputs != fitted.signature.outputs ||
      !std::ranges::equal(planned.values, fitted.values, {}, &Values::tensor, &Values::tensor);
  return {.case_line = canonical_line(fitted),
          .source = fitted.source,
          .op = fitted.op->name,
          .dtype = std::string(name_of(case_dtype(fitted))),
          .seed = fitted.seed,
          .name = fitted.name,
          .count = fitted.count > 1 ? fitted.count : 0,
          .unfitted = was_fitted ? line_digest(canonical_line(planned)) : "",
          .generated = planned.generated,
          .status = verdict.status,
          .error_ratio = verdict.error_ratio,
          .wrong_elements = verdict.wrong_elements,
          .vacuous = verdict.vacuous,
          .sampled = verdict.sampled,
          .message = verdict.message,
          .error_map = verdict.error_map,
          .note = verdict.note,
          .omission = verdict.omission};
}

Result on_backend(Result result, const Backend& backend, const TaskSettings& settings) {
  result.backend = backend.name;
  if (backend.device) result.device = backend.device->name;
  result.cpu = backend.machine.core;
  result.emulated = backend.is_emulated();
  result.check_threads = check_threads(settings);
  result.sanitized = is_sanitized(backend);
  if (settings.activity == Activity::timing) {
    result.threads = settings.threads;
    result.cold = settings.cold;
  }
  return result;
}

Result group_result(const TaskGroup& group, const Case& fitted, const Verdict& verdict) {
  return on_backend(case_result(*group.test_case, fitted, verdict), *group.backend,
                    *group.settings);
}

Missing nothing_missing(const Backend& backend, const TaskSettings& settings) {
  return {.backend = backend.name,
          .cpu = backend.machine.core,
          .device = backend.device ? backend.device->name : "",
          .check_threads = check_threads(settings),
          .sanitized = is_sanitized(backend)};
}

MissingCase missing_case(const Case& test_case) {
  return {canonical_line(test_case), test_case.source, test_case.seed};
}

std::string refusal_text(const Refusal& refusal) {
  const std::string& kernel = refusal.task->kernel_info().name;
  if (refusal.verdict.message.empty()) return kernel + " declines";
  return fmt::format("{} declines: {}", kernel, refusal.verdict.message);
}

// Nobody asks for one generated case. And a kernel for f32 is not taken to be one for every weight
// under f32 activations, but where a model has such layers.
bool is_asked_for(const TaskGroup& group) {
  const Case& test_case = *group.test_case;
  if (test_case.generated) return false;
  const bool is_layer = !test_case.name.empty();
  return group.settings->requires_unusual_dtypes || group.backend->comes_with_assay || is_layer ||
         !has_unusual_dtypes(test_case);
}

}  // namespace

Result task_result(const Task& task, const Case& fitted, const Verdict& verdict) {
  const KernelInfo& kernel = task.kernel_info();
  Result result = group_result({task.test_case, task.backend, task.settings}, fitted, verdict);
  result.kernel = kernel.name;
  result.allowances = allowances(kernel);
  result.contract = kernel.contract;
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
      return group_result(group, fitted, refusal.verdict);
    }
    reasons.push_back(refusal_text(refusal));
  }
  Result result = group_result(group, fitted, {Status::unsupported});
  if (reasons.empty()) {
    const char* const trait = lacks_usual_weight(fitted) ? " that has ASSAY_WITHOUT_WEIGHT" : "";
    reasons.push_back(fmt::format("no kernel for {} in {}{}", result.op, result.dtype, trait));
  }
  result.message = fmt::to_string(fmt::join(reasons, "; "));
  if (settings.require_supported && is_asked_for(group)) {
    result.status = Status::fail;
    result.message = "unsupported: " + result.message;
    result.repro = unsupported_reproducer(group, fitted);
  }
  return result;
}

Result caseless_result(const TaskGroup& group, std::string_view line) {
  return on_backend({.case_line = std::string(line)}, *group.backend, *group.settings);
}

std::optional<Result> goldens_result(const PlannedCase& planned, const Case& fitted,
                                     const TaskSettings& settings) {
  if (planned.goldens == Goldens::unchecked) return std::nullopt;
  const Verdict verdict = check_goldens(fitted, settings.seed);
  if (planned.goldens != Goldens::reported && !is_failure(verdict.status)) return std::nullopt;
  Result result = case_result(*planned.test_case, fitted, verdict);
  result.backend = reference_name;
  result.kernel = "oracle";
  if (is_failure(result.status)) result.repro = goldens_reproducer(settings, fitted);
  return result;
}

void add_wrong_goldens(const Plan& plan, ResultSink& sink) {
  for (const PlannedCase& planned : plan.cases) {
    if (planned.goldens == Goldens::unchecked) continue;
    const Case fitted = fitted_copy(*planned.test_case);
    if (auto result = goldens_result(planned, fitted, *plan.settings)) sink.keep_and_add(*result);
  }
}

Missing missing_group(const TaskGroup& group, std::string cause) {
  Missing missing = nothing_missing(*group.backend, *group.settings);
  missing.cause = std::move(cause);
  missing.cases = {missing_case(*group.test_case)};
  return missing;
}

Missing missing_task(const Task& task, std::string cause) {
  Missing missing = missing_group({task.test_case, task.backend, task.settings}, std::move(cause));
  missing.kernel = task.kernel_info().name;
  return missing;
}

Missing missing_goldens(const Case& test_case, std::string cause) {
  return {.backend = std::string(reference_name),
          .cause = std::move(cause),
          .cases = {missing_case(test_case)}};
}

Missing missing_backend(const FailedBackend& backend, std::span<const Case> cases,
                        const TaskSettings& settings) {
  Missing missing{.backend = backend.name,
                  .check_threads = check_threads(settings),
                  .cause = "it did not start: " + backend.cause};
  for (const Case& test_case : cases) missing.cases.push_back(missing_case(test_case));
  return missing;
}

std::vector<Missing> all_missing(std::span<const PlannedCase> cases) {
  std::vector<Missing> missing;
  for (const PlannedCase& planned : cases) {
    if (planned.goldens == Goldens::reported) {
      add_missing(missing, missing_goldens(*planned.test_case, ""));
    }
    const MissingCase line = missing_case(*planned.test_case);
    for (const TaskGroup& group : planned.groups) {
      Missing one = nothing_missing(*group.backend, *group.settings);
      one.cases = {line};
      add_missing(missing, std::move(one));
    }
  }
  return missing;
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
    if (plan.settings->require_supported) {
      result.status = Status::fail;
      result.message = "unsupported: " + result.message;
    }
    sink.keep_and_add(result);
  }
}

}  // namespace assay
