// A lone operand is a constant of the model, and kernels have paths for some: a power of 0.5, a
// divisor that is a power of two, a factor of 0.
#pragma once

#include <assay/draw.h>

#include <optional>
#include <string>

namespace assay {

// As a case line spells it. Nothing if the value is left to the fill.
std::optional<std::string> draw_constant(Draw& draw, const std::string& name, DType dtype);

}  // namespace assay
