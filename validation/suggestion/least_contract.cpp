#include "validation/suggestion/least_contract.h"

#include <algorithm>

#include "validation/contract.h"

namespace assay {
namespace {

bool is_ordinary(const FailedTask& failure) {
  const Case& fitted = *failure.fitted;
  const Fill fill = fitted.fill.value_or(fitted.op->fills.front());
  return fill == fitted.op->fills.front() || fill == Fill::positive || fill == Fill::exact;
}

Contract at_top(const Candidate& candidate, const Contract& base) {
  Contract words = with_words(base, candidate.words);
  for (const Dial& dial : candidate.dials) words.limits[dial.key] = dial.values[dial.top];
  return words;
}

// Errors grow away from the usual values. A domain should end where they leap, and not where they
// first pass those of its middle.
Contract with_headroom(Contract words, const Candidate& candidate) {
  for (const Dial& dial : candidate.dials) {
    const auto raised = std::ranges::lower_bound(dial.values, 16 * words.limit(dial.key));
    words.limits[dial.key] = raised == dial.values.end() ? dial.values.back() : *raised;
  }
  return words;
}

}  // namespace

LeastContract::LeastContract(ContractTrials& trials, bool names_dtype) : trials_(trials) {
  const Case& fitted = *trials.failures().front().fitted;
  candidates_ = candidates_for(fitted, names_dtype);
  const Contract own{.choices = contract_of(trials.failures().front().task.kernel_info()).choices};
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return hides_faults(with_words(own, candidate.words), case_dtype(fitted));
  });
  if (std::ranges::none_of(trials.failures(), is_ordinary)) {
    std::erase_if(candidates_, std::mem_fn(&Candidate::needs_ordinary_failure));
  }
}

// Nothing if a witness fails at once, or if in the end none of them is checked at all.
std::optional<Contract> LeastContract::at_least_dials(Contract words, const Candidate& candidate) {
  if (!trials_.no_witness_fails(words)) return std::nullopt;
  for (const Dial& dial : candidate.dials) {
    const auto top = std::ranges::lower_bound(dial.values, words.limit(dial.key));
    words.limits[dial.key] = *std::partition_point(dial.values.begin(), top, [&](double value) {
      // Other inputs may bring out a little more of the same error.
      constexpr double margin = 1.05;
      words.limits[dial.key] = value / margin;
      return !trials_.no_witness_fails(words);
    });
  }
  if (trials_.on_witnesses(words) == ContractTrials::Outcome::passes) return words;
  const auto is_checked = [&](const FailedTask& failure) {
    return trials_.on(failure, words) != ContractTrials::Outcome::shows_nothing;
  };
  if (std::ranges::any_of(trials_.failures(), is_checked)) return words;
  return std::nullopt;
}

std::optional<Contract> LeastContract::in_all_values() {
  for (const Candidate& candidate : candidates_) {
    if (auto words = at_least_dials(at_top(candidate, {}), candidate)) return words;
  }
  return std::nullopt;
}

// A looser word is better than a domain that holds little more than the usual values.
std::optional<Contract> LeastContract::in_a_domain() {
  std::optional<Contract> cramped;
  for (const Candidate& candidate : candidates_) {
    const auto usual = at_least_dials(at_top(candidate, domains_->narrowest()), candidate);
    if (!usual) continue;
    const std::optional<Contract> widest = domains_->widened(with_headroom(*usual, candidate));
    if (!widest) continue;
    if (domains_->is_roomy(*widest)) return at_least_dials(*widest, candidate);
    if (!cramped) cramped = at_least_dials(*widest, candidate);
  }
  return cramped;
}

std::optional<Contract> LeastContract::for_witnesses() {
  // More witnesses never make a domain needless.
  if (!domains_) {
    if (auto words = in_all_values()) return words;
    if (!float_dtypes.contains(case_dtype(*trials_.failures().front().fitted))) return std::nullopt;
    domains_.emplace(trials_);
  }
  return in_a_domain();
}

std::optional<Contract> LeastContract::find() {
  while (const std::optional<Contract> words = for_witnesses()) {
    // It passed as it was, so its failure came by chance or from earlier cases.
    if (*words == Contract{}) break;
    unconfirmed_ = words;
    if (trials_.no_failure_remains(*words)) return words;
    unconfirmed_.reset();
  }
  return std::nullopt;
}

}  // namespace assay
