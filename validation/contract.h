// What a kernel declares about the values that it takes and the way that it computes.
#pragma once

#include <string>
#include <vector>

#include "framework/case/case.h"
#include "framework/protocol/kernel_info.h"

namespace assay {

// The part of a kernel's declaration that changes its inputs or its bounds.
struct Contract {
  bool finite_only = false;
  bool narrow_accumulator = false;
  bool symmetric_weights = false;
  double slack = 1;

  bool operator==(const Contract&) const = default;
};

Contract contract_of(const KernelInfo& kernel);
Arithmetic arithmetic_under(const Contract& contract, const Case& test_case);

// Why a case's own values cannot be given to a kernel under this contract, or "".
std::string reason_to_withhold(const Case& test_case, const Contract& contract);
// Replaces the values that the kernel is never given.
void withhold_values(const Case& test_case, const Contract& contract, std::vector<Tensor>& inputs);

// The case dtypes that it may accept.
DTypeSet possible_dtypes(const KernelInfo& kernel);
// All that a kernel declares that spares it a check or widens a bound.
std::vector<std::string> allowances(const KernelInfo& kernel);

}  // namespace assay
