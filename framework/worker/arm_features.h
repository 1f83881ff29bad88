// What the Arm core that the worker runs on can do. On other processors these find nothing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace assay::worker {

// The extensions that kernels choose by, as -march names them: "dotprod", "sve2".
std::vector<std::string> arm_features();

// Each is 0 without that extension.
uint32_t sve_vector_bits();
uint32_t sme_vector_bits();

}  // namespace assay::worker
