// The OpenCL target's rows in the tables of plugin_tables.cpp.
#pragma once

#include <string_view>

#include "framework/backend/plugin_tables.h"

namespace assay {

inline constexpr BuiltInBackend opencl_backend{.name = "opencl",
                                               .target = "opencl",
                                               .package = "ocl-icd-opencl-dev",
                                               .cmake_option = "ASSAY_OPENCL"};

inline constexpr PluginKind opencl_file{.extension = ".cl",
                                        .runner = "opencl-file.so",
                                        .runner_title = "assay's OpenCL backend",
                                        .path_variable = "ASSAY_OPENCL_FILE",
                                        .text_variable = "ASSAY_OPENCL_SOURCE"};

inline constexpr std::string_view opencl_loader = "libOpenCL.so";

}  // namespace assay
