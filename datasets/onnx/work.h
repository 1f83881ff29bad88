#pragma once

#include <optional>
#include <vector>

#include "datasets/onnx/step.h"

namespace assay::onnx {

// The work of a node that gives no case, in the units of work_of. Empty unless its shapes are known
// and there is a rule for its op: an unknown op may be the heaviest of the model.
std::optional<double> unmapped_work(Step step, const std::vector<Value>& outputs);

}  // namespace assay::onnx
