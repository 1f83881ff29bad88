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
// The buffer that interleaves rows of weights for this core, or null if it has no such layout for
// a matrix of that type and number of rows.
ggml_backend_buffer_type_t repacking_buffer(ggml_type type, int64_t rows);

}  // namespace assay::peers::ggml
