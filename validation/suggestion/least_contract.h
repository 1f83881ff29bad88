#pragma once

#include <optional>

#include "validation/suggestion/candidates.h"
#include "validation/suggestion/domain_search.h"

namespace assay {

// The least words that, added to the kernel's contract, leave none of the failures. Those are of
// one dtype, and with `names_dtype` so are the words `ulp` and `abs`.
class LeastContract {
 public:
  LeastContract(ContractTrials& trials, bool names_dtype);

  // Nothing if there are none. Throws OutOfTime.
  std::optional<Contract> find();
  // After OutOfTime: those that were being tried on all failures, if it had come so far.
  const std::optional<Contract>& unconfirmed() const { return unconfirmed_; }

 private:
  std::optional<Contract> for_witnesses();
  std::optional<Contract> in_all_values();
  std::optional<Contract> in_a_domain();
  std::optional<Contract> at_least_dials(Contract words, const Candidate& candidate);

  ContractTrials& trials_;
  std::vector<Candidate> candidates_;
  std::optional<DomainSearch> domains_;
  std::optional<Contract> unconfirmed_;
};

}  // namespace assay
