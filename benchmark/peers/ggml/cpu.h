// ggml's CPU backend, in the best of its builds that this core runs.
#pragma once

#include <ggml-backend.h>

#include <string_view>

namespace assay::peers::ggml {

// Throws if no build can be loaded.
ggml_backend_t cpu();
void use_threads(int threads);
// Whether the build has a feature, by ggml's name for it.
bool cpu_has(std::string_view feature);

}  // namespace assay::peers::ggml
