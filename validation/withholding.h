// The values that a kernel declares it is never given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/case/case.h"
#include "framework/contract/contract.h"
#include "validation/task.h"

namespace assay {

// Why a case cannot be given to a kernel under this contract, or "".
std::string reason_to_withhold(const Case& test_case, const Contract& contract);

// The case with the values that it lists moved into the contract's domains. Nothing if none need
// be, can be, or may be in this task's run.
std::optional<Case> moved_case(const Task& task, const Case& test_case, const Contract& contract);

// Whether withhold_values does the same under both.
bool withhold_alike(const Contract& one, const Contract& other);

// Replaces those values in what make_inputs gave for this seed and draw.
void withhold_values(const Case& test_case, const Contract& contract, uint64_t seed, int draw,
                     std::vector<Tensor>& inputs);

}  // namespace assay
