#include "validation/case_checker.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "validation/runs.h"

namespace assay {
namespace {

bool same_bytes(const Tensor& one, const Tensor& other) {
  return one.bytes().empty() ||
         std::memcmp(one.bytes().data(), other.bytes().data(), one.bytes().size()) == 0;
}

Verdict in_circumstance(const CheckedRun& run, Verdict verdict) {
  if (!run.circumstance.empty()) verdict.message = run.circumstance + ": " + verdict.message;
  return verdict;
}

// The verdict on all the runs that ended. A failure says which run it was.
struct JudgedRuns {
  Verdict verdict;
  std::optional<size_t> wrong_run = {};
};

JudgedRuns judge_runs(const std::vector<CheckedRun>& runs, const Outcome& outcome,
                      bool deterministic, std::vector<Expectation>& expectations) {
  Verdict overall{.error_ratio = 0, .vacuous = true};
  std::vector<std::span<const Tensor>> first_passed(expectations.size());
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    const std::span<const Tensor> outputs = outcome.outputs[i];
    Expectation& expectation = expectations[runs[i].run.data_set];
    std::span<const Tensor>& passed = first_passed[runs[i].run.data_set];
    if (std::ranges::equal(passed, outputs, same_bytes)) continue;

    const Verdict verdict = expectation.judge(outputs);
    if (verdict.status != Status::pass) return {in_circumstance(runs[i], verdict), i};
    if (runs[i].repeats_first) {
      const std::string difference = expectation.difference(passed, outputs, deterministic);
      const char* const question = deterministic
                                       ? "is there a race, or is the kernel ASSAY_NONDETERMINISTIC?"
                                       : "is that element never written?";
      if (!difference.empty()) {
        return {
            {Status::fail, "two runs on the same inputs differ: " + difference + "; " + question}};
      }
    }
    if (passed.empty()) passed = outputs;
    overall.error_ratio = std::max(overall.error_ratio, verdict.error_ratio);
    overall.vacuous = overall.vacuous && verdict.vacuous;
    overall.sampled = verdict.sampled;
  }
  return {overall};
}

}  // namespace

std::vector<Expectation>& CaseChecker::expectations_under(const Contract& contract) {
  const auto known = std::ranges::find(input_sets_, contract, &InputSets::contract);
  if (known != input_sets_.end()) return known->expectations;

  if (size_ > SizeClass::small) input_sets_.clear();
  std::vector<Expectation>& made = input_sets_.emplace_back(InputSets{contract}).expectations;
  const int count = data_set_count(case_);
  made.reserve(count);
  for (int draw = 0; draw < count; ++draw) made.emplace_back(case_, contract, seed_, draw);
  return made;
}

Verdict CaseChecker::check(WorkerClient& worker, const Task& task) {
  const Contract contract = contract_of(task.kernel_info());
  if (const std::string reason = reason_to_withhold(case_, contract); !reason.empty()) {
    return {Status::unsupported, reason};
  }
  Verdict verdict = run_and_judge(worker, task, contract);
  // Shrinking comes next, and checks cases of the same size.
  if (is_failure(verdict.status) && size_ > SizeClass::small) input_sets_.clear();
  return verdict;
}

Verdict CaseChecker::run_and_judge(WorkerClient& worker, const Task& task,
                                   const Contract& contract) {
  const KernelInfo& kernel = task.kernel_info();
  std::vector<Expectation>& expectations = expectations_under(contract);
  const bool sanitized = task.backend->machine.sanitizer != nullptr;
  const std::vector<CheckedRun> runs = choose_runs(case_, kernel, sanitized);
  Job job{.kernel = task.kernel,
          .test_case = &case_,
          .sessions = sessions_of(runs),
          .threads = task.settings->threads,
          .tuning = task.tuning,
          .timeout_seconds = task.settings->timeout_seconds};
  for (const Expectation& expectation : expectations) job.data_sets.push_back(expectation.inputs());
  Outcome outcome = worker.run(job);

  const size_t finished = outcome.outputs.size();
  const auto stopped = [&] {
    const Verdict fault{
        .status = outcome.status, .message = outcome.message, .backend_lost = outcome.backend_lost};
    const bool in_a_run = !outcome.backend_lost && finished < runs.size();
    return in_a_run ? in_circumstance(runs[finished], fault) : fault;
  };
  if (is_failure(outcome.status)) return stopped();

  const bool deterministic = (kernel.traits & ASSAY_NONDETERMINISTIC) == 0;
  auto [verdict, wrong_run] = judge_runs(runs, outcome, deterministic, expectations);
  if (wrong_run && size_ <= SizeClass::huge) {
    verdict.evidence = std::make_shared<const Evidence>(
        Evidence{contract, runs[*wrong_run].run.data_set, std::move(outcome.outputs[*wrong_run])});
  }
  // The kernel declined at once, or the worker ran out of room before the last run.
  if (outcome.status == Status::unsupported && verdict.status == Status::pass) return stopped();
  return verdict;
}

}  // namespace assay
