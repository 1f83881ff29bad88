// Oclgrind, a simulated OpenCL device that finds races and stray or uninitialised reads.
#pragma once

#include <string>
#include <string_view>

#include "framework/backend/sanitizer.h"
#include "framework/support/text.h"

namespace assay::oclgrind {

// Its check for uninitialised values crashes on optimized vector code.
inline constexpr std::string_view arguments[] = {"--data-races",      "--uninitialized",
                                                 "--build-options",   "-cl-opt-disable",
                                                 "--max-errors",      "4",
                                                 "--global-mem-size", "2147483648"};

// It tracks a new buffer with the record of a freed one, at that one's size, and then takes written
// values for uninitialised.
inline bool is_doubtful(std::string_view finding) {
  return lower_case(finding).find("uninitialized") != std::string::npos;
}

inline constexpr std::string_view how_to_get =
    "install the package oclgrind or, where there is none, as on Debian 13, build it from "
    "https://github.com/jrprice/Oclgrind and put it on the PATH";

inline constexpr Sanitizer sanitizer{.name = "Oclgrind",
                                     .target = "opencl",
                                     .program = "oclgrind",
                                     .how_to_get = how_to_get,
                                     .arguments = arguments,
                                     .device = "Oclgrind",
                                     .is_doubtful = is_doubtful};

}  // namespace assay::oclgrind
