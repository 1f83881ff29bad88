// From what a kernel declares to the way that it is judged.
#pragma once

#include <string>
#include <vector>

#include "framework/case/case.h"
#include "framework/contract/contract.h"
#include "framework/protocol/kernel_info.h"

namespace assay {

Contract contract_of(const KernelInfo& kernel);
Arithmetic arithmetic_under(const Contract& contract, const Case& test_case);
// Those that the contract's `operands` names, less those that hold every value of the dtype.
std::vector<FloatFormat> operand_formats(const Contract& contract, DType dtype);

// The case dtypes that it may accept.
DTypeSet possible_dtypes(const KernelInfo& kernel);
// All that a kernel declares that spares it a check or widens a bound.
std::vector<std::string> allowances(const KernelInfo& kernel);

}  // namespace assay
