#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

void add_indexing(plugin::Plugin& plugin);

}  // namespace assay::opencl
