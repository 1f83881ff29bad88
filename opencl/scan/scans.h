#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

inline constexpr const char* scan_program = "scan/program.cl";

void add_cumsum(plugin::Plugin& plugin);
void add_stateful_layers(plugin::Plugin& plugin);

}  // namespace assay::opencl
