// The families of the small layers between a language model's products.
#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

void add_gated_activation(plugin::Plugin& plugin);
void add_rope(plugin::Plugin& plugin);
void add_group_norm(plugin::Plugin& plugin);

}  // namespace assay::opencl
