#include "validation/fuzzing/fuzz_run.h"

#include <algorithm>

#include "framework/support/interrupts.h"
#include "framework/support/stopwatch.h"
#include "validation/fuzzing/fuzzer.h"
#include "validation/fuzzing/mutation_queue.h"
#include "validation/fuzzing/weight.h"
#include "validation/run_ahead.h"

namespace assay {
namespace {

// How many mutations there are once the fuzzer has learnt from so many cases. It depends on nothing
// else, and so neither do the cases. A short lead learns sooner, and a long one keeps more jobs
// busy.
size_t mutations_after(size_t cases) { return cases + std::clamp<size_t>(cases / 8, 16, 1024); }

double highest_cap(const PlanRequest& request) {
  // A sanitizer interprets each work-item, and would run out of time on a heavy case.
  const auto is_sanitized = [](const Backend& backend) { return backend.machine.sanitizer; };
  if (std::ranges::any_of(request.backends, is_sanitized)) return 1;
  const double in_memory = static_cast<double>(request.settings.max_memory) / unit_bytes;
  return std::clamp(in_memory, 1.0, weight_cap(max_cases));
}

Feedback::OfKernel feedback_of(const Task& task, const Checked& checked,
                               std::span<KernelTrace> traces) {
  Feedback::OfKernel feedback{.backend = task.backend, .kernel = &task.kernel_info()};
  for (const Result& result : checked.results) {
    if (result.kernel != feedback.kernel->name) continue;
    feedback.failed = is_failure(result.status);
    feedback.reaction.accepted = result.status == Status::pass;
  }
  for (KernelTrace& each : traces) {
    if (each.kernel == task.kernel) feedback.reaction.traces.push_back(std::move(each.trace));
  }
  return feedback;
}

class FuzzRun {
 public:
  FuzzRun(const FuzzRequest& request, Validator& validator, KeptCases& kept)
      : request_(request),
        validator_(validator),
        kept_(kept),
        fuzzer_(request.starts.cases, request.plan.settings.seed, highest_cap(request.plan)) {}

  Guidance run(ResultSink& sink) {
    RunAhead run_ahead(request_.jobs, [this](size_t number, Workers& workers) {
      return closing_on_error([&] { return step(number, workers); });
    });
    return closing_on_error([&] { return collect(run_ahead, sink); });
  }

 private:
  // Or the other threads would wait for mutations that never come.
  template <typename Work>
  std::invoke_result_t<Work> closing_on_error(Work work) {
    try {
      return work();
    } catch (...) {
      mutations_.close();
      throw;
    }
  }

  std::optional<ValidatedCase> step(size_t number, Workers& workers) {
    const auto has_ended = [&] {
      const bool out_of_time = number > 0 && stopwatch_.seconds() > request_.limits.seconds;
      return out_of_time || number >= request_.limits.cases || interrupted();
    };
    if (has_ended()) return std::nullopt;
    const std::optional<Mutation> mutation = mutations_.take(number, has_ended);
    if (!mutation) return std::nullopt;
    Feedback feedback{.drawn = draw_case(*mutation, request_.catalogue)};
    ValidatedCase validated = validate(feedback, workers);
    const std::lock_guard lock(mutex_);
    feedback_.emplace(number, std::move(feedback));
    return validated;
  }

  ValidatedCase validate(Feedback& feedback, Workers& workers) {
    const Case& test_case = feedback.drawn.test_case;
    const PlannedCase planned = plan_case(test_case, request_.plan);
    for (const TaskGroup& group : planned.groups) workers.of(*group.backend).start_tracing();
    ValidatedCase validated = validator_.validate(planned, request_.plan.settings, workers);
    for (size_t i = 0; i < planned.groups.size(); ++i) {
      const TaskGroup& group = planned.groups[i];
      std::vector<KernelTrace> traces = workers.of(*group.backend).finish_tracing();
      if (i >= validated.groups.size()) continue;  // it was interrupted
      const Checked& checked = validated.groups[i];
      for (const Task& task : group.tasks) {
        feedback.kernels.push_back(feedback_of(task, checked, traces));
      }
      for (const Result& result : checked.results) {
        const bool may_be_cut_short = interrupted() && result.status == Status::crash;
        if (is_failure(result.status) && !may_be_cut_short) kept_.add_failure(test_case, result);
      }
    }
    return validated;
  }

  Feedback take_feedback(size_t number) {
    const std::lock_guard lock(mutex_);
    return std::move(feedback_.extract(number).mapped());
  }

  Guidance collect(RunAhead& run_ahead, ResultSink& sink) {
    Guidance guidance;
    size_t mutation_count = 0;
    for (size_t number = 0;; ++number) {
      while (mutation_count < mutations_after(number)) {
        mutations_.put(mutation_count++, fuzzer_.next_mutation());
      }
      std::optional<ValidatedCase> validated = run_ahead.collect(number);
      if (!validated) return guidance;
      const Feedback feedback = take_feedback(number);
      if (fuzzer_.learn(feedback)) kept_.add_new_path(feedback.drawn.test_case);
      for (const Feedback::OfKernel& each : feedback.kernels) {
        guidance.add(*each.backend, each.reaction.traces);
      }
      for (Checked& group : validated->groups) group.hand_to(sink);
      const double share_of_count = static_cast<double>(number + 1) / request_.limits.cases;
      const double share_of_time = stopwatch_.seconds() / request_.limits.seconds;
      sink.advance(std::min(1.0, std::max(share_of_count, share_of_time)));
    }
  }

  const FuzzRequest& request_;
  Validator& validator_;
  KeptCases& kept_;
  Fuzzer fuzzer_;
  const Stopwatch stopwatch_;
  MutationQueue mutations_;
  std::mutex mutex_;
  std::map<size_t, Feedback> feedback_;  // of cases that have run and are not yet collected
};

}  // namespace

Guidance run_fuzzing(const FuzzRequest& request, Validator& validator, KeptCases& kept,
                     ResultSink& sink) {
  if (request.starts.cases.empty()) return {};
  return FuzzRun(request, validator, kept).run(sink);
}

}  // namespace assay
