#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

void add_dynamic_quantize(plugin::Plugin& plugin);

}  // namespace assay::opencl
