#include "validation/validator.h"

#include <algorithm>
#include <new>

#include "datasets/fills.h"
#include "framework/support/interrupts.h"
#include "validation/reproducer.h"
#include "validation/withholding.h"

namespace assay {
namespace {

double memory_for_cases(uint64_t max_memory) {
  constexpr double share_of_the_machine = 0.5;
  return std::min(static_cast<double>(max_memory), share_of_the_machine * available_memory());
}

struct Attempt {
  Verdict verdict;
  bool reached_the_case = true;  // and did not end in its history
};

// Gives the first attempt that does not pass, or else the last.
Attempt check_under(const Replay& replay, CheckingWorker& worker, CaseChecker& checker,
                    Task& task) {
  if (replay.is_plain()) return {worker.check(checker, task)};
  for (int attempt = 1;; ++attempt) {
    if (std::optional<Verdict> ended = worker.restart_with(replay.history, task)) {
      return {.verdict = std::move(*ended), .reached_the_case = false};
    }
    Verdict verdict = worker.check(checker, task);
    const bool is_last = attempt == replay.attempts || interrupted();
    if (verdict.status != Status::pass || is_last) return {std::move(verdict)};
  }
}

}  // namespace

void Checked::hand_to(ResultSink& sink) {
  for (Result& result : results) sink.add(result);
  for (const Missing& work : missing) sink.miss(work);
}

Validator::Validator(const Catalogue& catalogue, ExplainOptions options, uint64_t max_memory,
                     ResultSink& sink, Replays replays)
    : suggester_(options.suggest_seconds),
      explainer_(catalogue, std::move(options)),
      memory_(memory_for_cases(max_memory)),
      sink_(sink),
      replays_(std::move(replays)) {}

ValidatedCase Validator::validate(const PlannedCase& planned, const TaskSettings& settings,
                                  Workers& workers) {
  const Case& test_case = *planned.test_case;
  std::optional<MemoryBudget::Share> share;
  if (size_class(test_case) > SizeClass::cheap) share.emplace(memory_, memory_needed(test_case));

  ValidatedCase validated;
  try {
    if (!interrupted()) check_case(planned, settings, workers, validated);
  } catch (const std::bad_alloc&) {
    const std::string cause = "assay ran out of memory";
    if (planned.goldens == Goldens::reported && validated.goldens.results.empty()) {
      validated.goldens.missing = {missing_goldens(test_case, cause)};
    }
    for (const TaskGroup& group : std::span(planned.groups).subspan(validated.groups.size())) {
      workers.of(*group.backend).replace_worker();  // it may be halfway through a reply
      validated.groups.push_back({.missing = {missing_group(group, cause)}});
    }
  }
  return validated;
}

void Validator::check_case(const PlannedCase& planned, const TaskSettings& settings,
                           Workers& workers, ValidatedCase& validated) {
  const Case fitted = fitted_copy(*planned.test_case);
  if (std::optional<Result> result = goldens_result(planned, fitted, settings)) {
    validated.goldens.results.push_back(std::move(*result));
    keep(validated.goldens);
  }
  CaseChecker checker(fitted, settings.seed);
  for (const TaskGroup& group : planned.groups) {
    CheckingWorker& worker = workers.for_checks(*group.backend);
    keep(validated.groups.emplace_back(check_group(group, fitted, checker, worker)));
    const bool is_enormous = size_class(fitted) == SizeClass::enormous;
    if (is_enormous) worker.client().replace_worker();  // which gives its memory back
  }
}

// In the file of a run that was killed, any result of a group stands for all its tasks.
void Validator::keep(Checked& checked) {
  if (interrupted() || !checked.missing.empty()) return;
  for (Result& result : checked.results) {
    sink_.mark(result);
    sink_.keep(result);
  }
}

void Validator::check_task(const Task& planned, const Case& fitted, bool was_moved,
                           CaseChecker& checker, CheckingWorker& worker, Checked& checked,
                           std::vector<Refusal>& refusals) {
  Task task = planned;
  if (was_moved) task.test_case = &fitted;
  const Replay& replay = replays_.of(planned);
  auto [verdict, reached_the_case] = check_under(replay, worker, checker, task);
  if (verdict.backend_lost) {
    abandoned_.lose(*task.backend, verdict.message);
    return checked.missing.push_back(missing_task(planned, verdict.message));
  }
  if (verdict.status == Status::unsupported)
    return refusals.push_back({&planned, std::move(verdict)});

  if (is_failure(verdict.status)) task.note_failure_under(verdict.variant);
  Task as_planned = task;
  as_planned.test_case = planned.test_case;
  Result& result = checked.results.emplace_back(task_result(as_planned, fitted, verdict));
  if (!is_failure(result.status)) return;
  sink_.mark(result);
  abandoned_.note(task, result);
  if (is_unexpected(result)) suggester_.note(task, fitted, verdict);
  if (reached_the_case) {
    explainer_.explain(worker, task, fitted, verdict, replay, result);
  } else {
    set_reproducer(result, task, fitted, replay);
  }
}

Checked Validator::check_group(const TaskGroup& group, const Case& fitted, CaseChecker& checker,
                               CheckingWorker& worker) {
  Checked checked;
  std::vector<Refusal> refusals;
  for (const Task& task : group.tasks) {
    if (const auto cause = abandoned_.cause(task)) {
      checked.missing.push_back(missing_task(task, *cause));
    } else if (const auto moved = moved_case(task, fitted, contract_of(task.kernel_info()))) {
      CaseChecker of_moved(*moved, task.settings->seed);
      check_task(task, *moved, /*was_moved=*/true, of_moved, worker, checked, refusals);
    } else {
      check_task(task, fitted, /*was_moved=*/false, checker, worker, checked, refusals);
    }
  }
  if (!checked.results.empty()) return checked;
  if (checked.missing.empty()) {
    checked.results.push_back(unsupported_result(group, fitted, refusals));
  } else if (abandoned_.is_lost(*group.backend)) {
    checked.missing = {missing_group(group, checked.missing.back().cause)};
  }
  return checked;
}

}  // namespace assay
