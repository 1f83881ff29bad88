// How large the terms of a turn are, and how many a sum can have with each of them still showing.
#pragma once

#include "framework/case/case.h"
#include "framework/contract/contract.h"

namespace assay {

struct TurnTerms {
  double size = 1;  // negative if the domain has no room above 0
  int64_t at_once = 1;
  // False where a domain keeps a term too small to show, or the other terms too far from 0.
  bool can_show = true;
};

TurnTerms choose_turn_terms(const Case& fitted, const Contract& contract, const Sums& sums);

// The nearest value of the domain, or that of the other sign if it has none of this one. A term or
// a weight that became 0 could be lost unseen.
double stand_in_for(double value, const ValueRange& domain);

}  // namespace assay
