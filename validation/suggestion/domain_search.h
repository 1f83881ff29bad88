// Finds the widest domain in which a kernel is right.
#pragma once

#include "validation/suggestion/contract_trials.h"

namespace assay {

class DomainSearch {
 public:
  // For an elementwise op it gives the trials a long sweep as a witness, which finds the limits
  // better than any short case.
  explicit DomainSearch(ContractTrials& trials);

  // The values that any domain must hold. A kernel that is wrong on those is just wrong.
  Contract narrowest() const { return narrowest_; }
  // `words` has those domains, and no witness fails under it. Nothing, if the kernel is right again
  // past a limit: that is a hole in its range, and no end.
  std::optional<Contract> widened(Contract words);
  // Whether its domains reach well past the usual values.
  bool is_roomy(const Contract& words) const;

 private:
  bool widen(Contract& words, const std::string& key, int direction);
  bool is_right_in(const Contract& band);

  ContractTrials& trials_;
  Contract narrowest_;
  std::optional<FailedTask> sweep_;
};

}  // namespace assay
