#include "validation/case_checker.h"

#include <algorithm>
#include <cstring>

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

Verdict judge_runs(const std::vector<CheckedRun>& runs, const Outcome& outcome, bool deterministic,
                   std::vector<Expectation>& expectations) {
  Verdict overall{.error_ratio = 0, .vacuous = true};
  std::vector<std::span<const Tensor>> first_passed(expectations.size());
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    const std::span<const Tensor> outputs = outcome.outputs[i];
    Expectation& expectation = expectations[runs[i].run.data_set];
    std::span<const Tensor>& passed = first_passed[runs[i].run.data_set];
    if (std::ranges::equal(passed, outputs, same_bytes)) continue;

    const Verdict verdict = expectation.judge(outputs);
    if (verdict.status != Status::pass) return in_circumstance(runs[i], verdict);
    if (runs[i].repeats_first && deterministic) {
      const std::string difference = expectation.difference(passed, outputs);
      if (!difference.empty()) {
        return {Status::fail, "two runs on the same inputs differ: " + difference +
                                  "; is there a race, or is the kernel ASSAY_NONDETERMINISTIC?"};
      }
    }
    if (passed.empty()) passed = outputs;
    overall.error_ratio = std::max(overall.error_ratio, verdict.error_ratio);
    overall.vacuous = overall.vacuous && verdict.vacuous;
    overall.sampled = verdict.sampled;
  }
  return overall;
}

}  // namespace

std::vector<Expectation>& CaseChecker::expectations_under(const Contract& contract) {
  const auto known = std::ranges::find(input_sets_, contract, &InputSets::contract);
  if (known != input_sets_.end()) return known->expectations;

  std::vector<Expectation>& made = input_sets_.emplace_back(InputSets{contract}).expectations;
  const int count = needs_fill(case_) && size_ <= SizeClass::large ? 2 : 1;
  made.reserve(count);
  for (int draw = 0; draw < count; ++draw) made.emplace_back(case_, contract, seed_, draw);
  return made;
}

Verdict CaseChecker::check(WorkerClient& worker, const Task& task) {
  const KernelInfo& kernel = task.kernel_info();
  const Contract contract = contract_of(kernel);
  if (const std::string reason = reason_to_withhold(case_, contract); !reason.empty()) {
    return {Status::unsupported, reason};
  }
  std::vector<Expectation>& expectations = expectations_under(contract);
  // A sanitizer is slow, and sees in one run what the further ones are for.
  const bool sanitized = task.backend->machine.sanitizer != nullptr;
  const SizeClass size = sanitized ? std::max(size_, SizeClass::large) : size_;
  const std::vector<CheckedRun> runs =
      choose_runs(case_, kernel, size, static_cast<int>(expectations.size()));
  Job job{.kernel = task.kernel,
          .test_case = &case_,
          .sessions = sessions_of(runs),
          .threads = task.settings->threads,
          .tuning = task.tuning,
          .timeout_seconds = task.settings->timeout_seconds};
  for (const Expectation& expectation : expectations) job.data_sets.push_back(expectation.inputs());
  const Outcome outcome = worker.run(job);

  const size_t finished = outcome.outputs.size();
  // A kernel may decline padded tensors in prepare, and still have passed on dense ones.
  if (outcome.status == Status::unsupported && finished == 0) {
    return {Status::unsupported, outcome.message};
  }
  if (is_failure(outcome.status)) {
    const Verdict fault{
        .status = outcome.status, .message = outcome.message, .backend_lost = outcome.backend_lost};
    const bool in_a_run = !outcome.backend_lost && finished < runs.size();
    return in_a_run ? in_circumstance(runs[finished], fault) : fault;
  }
  const bool deterministic = (kernel.traits & ASSAY_NONDETERMINISTIC) == 0;
  return judge_runs(runs, outcome, deterministic, expectations);
}

}  // namespace assay
