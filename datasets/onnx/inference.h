// The outputs of a node that gives no case.
#pragma once

#include <vector>

#include "datasets/onnx/step.h"

namespace assay::onnx {

// These give a type and a shape for as many outputs as they can. What is unknown stays empty.

// By the installed ONNX library, which knows only the opsets of its own day.
std::vector<Value> infer_with_library(const Step& step);
// For the domain com.microsoft. Throws NotMappable if the node is malformed.
std::vector<Value> infer_runtime_outputs(Step& step);
// For any opset: a node that is newer than the library is restated in terms that it knows.
std::vector<Value> infer_outputs(Step step);

}  // namespace assay::onnx
