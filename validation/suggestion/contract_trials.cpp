#include "validation/suggestion/contract_trials.h"

#include <algorithm>

#include "framework/support/interrupts.h"
#include "validation/case_checker.h"
#include "validation/withholding.h"

namespace assay {

ContractTrials::ContractTrials(std::vector<FailedTask> failures, Workers& workers,
                               const Stopwatch& stopwatch, double seconds)
    : failures_(std::move(failures)), workers_(workers), stopwatch_(stopwatch), seconds_(seconds) {
  // The worst of the small ones rule out most, and soonest. Threads found them in any order.
  std::vector<std::tuple<SizeClass, double, std::string, size_t>> order;
  for (const FailedTask& failure : failures_) {
    order.emplace_back(size_class(*failure.fitted), -failure.error_ratio.value_or(0),
                       canonical_line(*failure.fitted), order.size());
  }
  std::ranges::sort(order);
  std::vector<FailedTask> sorted;
  for (const auto& place : order) sorted.push_back(std::move(failures_[std::get<size_t>(place)]));
  failures_ = std::move(sorted);
  witnesses_ = {failures_.front()};
}

ContractTrials::Outcome ContractTrials::on(const FailedTask& failure, const Contract& words) {
  const std::pair key(failure.fitted, contract_line(words));
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  if (stopwatch_.seconds() > seconds_ || interrupted()) throw OutOfTime();

  const Task& task = failure.task;
  Contract contract = contract_of(task.kernel_info());
  try {
    contract = with_words(contract, words);
  } catch (const InputError&) {
    return Outcome::shows_nothing;  // the kernel's own domain lies elsewhere
  }
  const std::optional<Case> moved = moved_case(task, *failure.fitted, contract);
  const Verdict verdict = CaseChecker(moved ? *moved : *failure.fitted, task.settings->seed)
                              .check_under(contract, workers_.of(*task.backend), task);
  if (verdict.backend_lost || interrupted()) throw OutOfTime();
  Outcome outcome = is_failure(verdict.status) ? Outcome::fails : Outcome::passes;
  if (verdict.status == Status::unsupported || verdict.vacuous) {
    outcome = std::min(outcome, Outcome::shows_nothing);
  }
  return known_[key] = outcome;
}

ContractTrials::Outcome ContractTrials::on_witnesses(const Contract& words) {
  Outcome best = Outcome::shows_nothing;
  for (auto witness = witnesses_.begin(); witness != witnesses_.end(); ++witness) {
    const Outcome outcome = on(*witness, words);
    best = std::max(best, outcome);
    if (outcome != Outcome::fails) continue;
    std::rotate(witnesses_.begin(), witness, witness + 1);  // it is likely to fail the next too
    return outcome;
  }
  return best;
}

bool ContractTrials::no_failure_remains(const Contract& words) {
  // It goes on from where it stopped, since the cases before that are likely to pass again.
  for (confirmed_ = 0; confirmed_ < failures_.size(); ++confirmed_) {
    const FailedTask& failure = failures_[next_failure_];
    next_failure_ = (next_failure_ + 1) % failures_.size();
    if (on(failure, words) != Outcome::fails) continue;
    witnesses_.insert(witnesses_.begin(), failure);
    confirmed_ = 0;
    return false;
  }
  return true;
}

}  // namespace assay
