#pragma once

#include <cstdint>
#include <optional>

#include "datasets/fills.h"
#include "validation/expectation.h"

namespace assay {

// A case with its inputs and the oracle's work, which the kernels that are timed on it share.
class Workload {
 public:
  Workload(const Case& test_case, uint64_t seed) : fitted_(fitted_copy(test_case)), seed_(seed) {}
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  const Case& fitted() const { return fitted_; }

  // Valid until it is asked for under another contract.
  Expectation& expectation(const Contract& contract) {
    if (!expectation_ || contract != contract_) expectation_.emplace(fitted_, contract, seed_);
    contract_ = contract;
    return *expectation_;
  }

 private:
  Case fitted_;
  uint64_t seed_;
  Contract contract_;
  std::optional<Expectation> expectation_;
};

}  // namespace assay
