#pragma once

#include <functional>
#include <vector>

#include "framework/backend/tuning.h"

namespace assay {

// Seeks the least cost among a kernel's tunings: one tunable at a time from the best so far, and
// then all over the space. `cost` is called once at most for each, the defaults first, while
// `in_time` holds; it is infinite for one that must not win. Gives those of finite cost, the best
// first.
std::vector<Tuning> search_tunings(const KernelInfo& kernel,
                                   const std::function<double(const Tuning&)>& cost,
                                   const std::function<bool()>& in_time);

}  // namespace assay
