// The one contract that covers all that was measured of a kernel.
#pragma once

#include <span>

#include "benchmark/accuracy/profile.h"

namespace assay {

// The kernel's own, with the least `domain`, `ulp` and `abs` that its errors need outside its
// faults. Those that it declares for dtypes that were not measured stay.
Contract contract_for(std::span<const Profile> profiles);

}  // namespace assay
