#pragma once

namespace assay::opencl {

inline constexpr const char* scan_program = "scan/program.cl";

}  // namespace assay::opencl
