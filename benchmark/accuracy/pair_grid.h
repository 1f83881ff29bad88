// The errors of a binary op's subject. Each input's values are divided into bands, mostly a power
// of two wide, and each two bands make a cell, in which pairs are sampled.
#pragma once

#include <functional>

#include "benchmark/accuracy/profile.h"
#include "validation/workers.h"

namespace assay {

// It has as many threads as there are `workers`, and tells `advance` the share that is done on the
// caller's. Throws WorkerFault.
Profile measure_pairs(const Subject& subject, std::span<Workers> workers,
                      const std::function<void(double)>& advance);

}  // namespace assay
