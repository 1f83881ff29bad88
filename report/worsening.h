// The ways in which a result can get worse without going from a pass to a failure.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// How a failure is worse than the one before it, or nothing. `same_seed` is whether both had the
// same inputs.
std::string worsening(const Result& before, const Result& after, bool same_seed);

// What a kernel's contract now allows and did not: "rounds=sum", "ulp=4 -> ulp=8". Empty if
// nothing.
std::string loosening(const Result& before, const Result& after);

// The other allowances that are new or wider: "finite_only", "slack=2 -> slack=4".
std::vector<std::string> gained_allowances(const Result& before, const Result& after);

}  // namespace assay
