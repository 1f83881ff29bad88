// ONNX's files. All throw InputError with the path and the cause.
#pragma once

#include <cstdint>
#include <string>

#include "datasets/onnx/graph.h"
#include "framework/case/case.h"

namespace assay::onnx {

// Keeps the elements of tensors that have at most `most_elements`. External data may be missing.
Model load_model(const std::string& path, int64_t most_elements);
Value load_tensor(const std::string& path);
// A backend test's data.json, whose "atol" and "rtol" replace those given.
Within load_tolerances(const std::string& path, Within within);

}  // namespace assay::onnx
