#include "validation/case_checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "framework/support/interrupts.h"
#include "validation/runs.h"
#include "validation/variants.h"
#include "validation/withholding.h"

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

Verdict verdict_of(const Outcome& outcome) {
  return {
      .status = outcome.status, .message = outcome.message, .backend_lost = outcome.backend_lost};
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

// `unfinished` are the job's last variants. A worker that hangs or dies may not have sent the
// outputs of those that differ only in alignment, so they are run again one at a time.
const Variant& variant_to_blame(WorkerClient& worker, Job job, const Outcome& outcome,
                                std::span<const Variant> unfinished) {
  if (outcome.status == Status::fail) return unfinished.front();
  const KernelInfo& kernel = worker.backend().kernels[job.kernel];
  for (const Variant& variant : unfinished) {
    if (variant.alignment == 0 || unfinished.size() == 1) break;
    job.sessions = {session_of(variant, kernel)};
    if (worker.run(job).status == outcome.status) return variant;
  }
  return unfinished.front();
}

Pace pace_of(const Backend& backend) {
  if (backend.machine.sanitizer != nullptr) return Pace::sanitized;
  return backend.is_emulated() ? Pace::emulated : Pace::native;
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
  return check_under(contract_of(task.kernel_info()), worker, task);
}

Verdict CaseChecker::check_under(const Contract& contract, WorkerClient& worker, const Task& task) {
  if (const std::string reason = reason_to_withhold(case_, contract); !reason.empty()) {
    return {Status::unsupported, reason};
  }
  Verdict verdict = run_and_judge(worker, task, contract);
  if (verdict.status == Status::pass) verdict = check_turns(worker, task, contract, verdict);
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
  Job job = job_for(task, expectations);
  job.sessions = sessions_of(runs);
  Outcome outcome = worker.run(job);

  const size_t finished = outcome.outputs.size();
  const auto stopped = [&] {
    const Verdict fault = verdict_of(outcome);
    const bool in_a_run = !outcome.backend_lost && finished < runs.size();
    return in_a_run ? in_circumstance(runs[finished], fault) : fault;
  };
  if (is_failure(outcome.status)) return stopped();

  const bool deterministic = (kernel.traits & ASSAY_NONDETERMINISTIC) == 0;
  auto [verdict, wrong_run] = judge_runs(runs, outcome, deterministic, expectations);
  if (wrong_run) {
    const int draw = runs[*wrong_run].run.data_set;
    keep_evidence(verdict, {contract, draw, std::move(outcome.outputs[*wrong_run])});
  }
  if (verdict.status != Status::pass) return verdict;
  // The kernel declined at once, or the worker ran out of room before the last run.
  if (outcome.status == Status::unsupported) return stopped();
  outcome.outputs.resize(1);
  return check_variants(worker, task, contract, expectations.front(), outcome.outputs.front(),
                        std::move(verdict));
}

Verdict CaseChecker::check_variants(WorkerClient& worker, const Task& task,
                                    const Contract& contract, Expectation& expectation,
                                    std::span<const Tensor> first, Verdict passed) {
  const KernelInfo& kernel = task.kernel_info();
  const auto failure_under = [&](const Variant& variant, Verdict verdict) {
    verdict.message = circumstance_of(variant, case_, kernel) + ": " + verdict.message;
    verdict.variant = variant;
    return verdict;
  };

  const std::vector<Variant> variants = choose_variants(case_, seed_, task);
  for (std::span<const Variant> rest = variants; !rest.empty();) {
    const std::span<const Variant> batch = rest.first(std::min(rest.size(), most_runs_kept - 1));
    Job job = job_for(task, {&expectation, 1});
    for (const Variant& variant : batch) job.sessions.push_back(session_of(variant, kernel));
    Outcome outcome = worker.run(job);
    if (outcome.backend_lost) return verdict_of(outcome);

    const size_t finished = outcome.outputs.size();
    for (size_t i = 0; i < finished; ++i) {
      if (std::ranges::equal(first, outcome.outputs[i], same_bytes)) continue;
      Verdict verdict = expectation.judge(outcome.outputs[i]);
      if (verdict.status != Status::pass) {
        keep_evidence(verdict, {.contract = contract, .actual = std::move(outcome.outputs[i])});
        return failure_under(batch[i], std::move(verdict));
      }
      passed.error_ratio = std::max(passed.error_ratio, verdict.error_ratio);
    }
    // A variant that fails or is declined ends the job, and has no outputs.
    const size_t tried = std::min(finished + 1, batch.size());
    if (is_failure(outcome.status)) {
      const Variant& blamed = variant_to_blame(worker, job, outcome, batch.subspan(tried - 1));
      return failure_under(blamed, verdict_of(outcome));
    }
    rest = rest.subspan(tried);
  }
  return passed;
}

Verdict CaseChecker::in_turn(Verdict verdict, int64_t number, const Turns& turns) const {
  if (verdict.backend_lost) return verdict;
  verdict.message = fmt::format("on sparse inputs that show a lost term, turn {} of {}: {}",
                                number + 1, turns.count(), verdict.message);
  if (verdict.evidence) {
    Evidence evidence = *verdict.evidence;
    evidence.turn_inputs = turns.inputs(number);
    keep_evidence(verdict, std::move(evidence));
  }
  return verdict;
}

Verdict CaseChecker::check_turns(WorkerClient& worker, const Task& task, const Contract& contract,
                                 Verdict passed) {
  const Turns turns(case_, contract, seed_, pace_of(*task.backend));
  const int64_t batch_size = size_ <= SizeClass::small ? most_runs_kept - 1 : 1;
  for (int64_t first = 0; first < turns.count() && !interrupted(); first += batch_size) {
    std::vector<Expectation> batch;
    Session session = session_of({}, task.kernel_info());
    const Run run = std::exchange(session.runs, {}).front();
    for (int64_t number = first; number < std::min(first + batch_size, turns.count()); ++number) {
      session.runs.emplace_back(run).data_set = static_cast<int>(batch.size());
      batch.emplace_back(case_, contract, turns.inputs(number));
    }
    Job job = job_for(task, batch);
    job.sessions = {session};
    Outcome outcome = worker.run(job);

    const int64_t finished = std::ssize(outcome.outputs);
    for (int64_t i = 0; i < finished; ++i) {
      Verdict verdict = batch[i].judge(outcome.outputs[i]);
      passed.vacuous = passed.vacuous && verdict.vacuous;
      if (verdict.status == Status::pass) continue;
      keep_evidence(verdict, {.contract = contract, .actual = std::move(outcome.outputs[i])});
      return in_turn(std::move(verdict), first + i, turns);
    }
    if (is_failure(outcome.status)) {
      return in_turn(verdict_of(outcome), first + std::min(finished, std::ssize(batch) - 1), turns);
    }
    if (outcome.status == Status::unsupported) {
      passed.note = "it declined the weights of the sparse inputs that show a lost term";
      return passed;
    }
    // Threads and tunings split a long sum in other ways.
    constexpr int64_t long_sum = 64;
    if (first > 0 || !turns.is_thorough() || turns.terms() < long_sum) continue;
    Verdict varied = check_variants(worker, task, contract, batch[0], outcome.outputs[0], {});
    if (varied.status != Status::pass) return in_turn(std::move(varied), 0, turns);
  }
  if (turns.is_thorough() && !case_.generated && turns.coverage() < 1) {
    passed.note = fmt::format("a lost term would show at only {:.2g}% of the positions",
                              100 * turns.coverage());
  }
  return passed;
}

Job CaseChecker::job_for(const Task& task, std::span<const Expectation> data_sets) const {
  Job job{.kernel = task.kernel,
          .test_case = &case_,
          .threads = task.settings->threads,
          .tuning = task.tuning,
          .timeout_seconds = task.settings->timeout_seconds};
  for (const Expectation& data_set : data_sets) job.data_sets.push_back(data_set.inputs());
  return job;
}

void CaseChecker::keep_evidence(Verdict& verdict, Evidence evidence) const {
  if (size_ > SizeClass::huge) return;
  verdict.evidence = std::make_shared<const Evidence>(std::move(evidence));
}

}  // namespace assay
