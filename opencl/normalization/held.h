#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

// Softmax and the norms on GPUs, for rows that lie along the last axes and stay in registers.
void add_held_norms(plugin::Plugin& plugin);

}  // namespace assay::opencl
