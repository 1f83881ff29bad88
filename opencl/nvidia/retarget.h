// Turns the PTX that NVIDIA's OpenCL compiles for sm_90 into PTX for sm_90a.
#pragma once

#include <string>

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// What a program asks of the assembler that OpenCL C cannot say.
std::string directives_of(const Program& program);

std::string retargeted(std::string ptx, const Program& program);

}  // namespace assay::opencl
