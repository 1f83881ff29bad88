// From all that a worker had been given, to the few steps that a failure needs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "validation/trials.h"

namespace assay {

// Single steps that often explain a failure of that kernel, the likeliest first.
std::vector<History> likely_histories(std::span<const Step> earlier, size_t kernel);

// Replays ever more of the earlier steps, and at last all of them. Reduces the first history after
// which the task fails until no step can be left out, or time is up. Throws TrialsStopped.
std::optional<History> search_history(std::span<const Step> earlier, Trials& trials);

}  // namespace assay
