// What a sweep shows: where the kernel is right, and what looks like a fault.
#pragma once

#include "benchmark/accuracy/profile.h"
#include "benchmark/accuracy/sweep.h"

namespace assay {

// Has the sweep run every input near a limit, a hole and the worst errors, to place them exactly.
Profile diagnose(Sweep& sweep);

}  // namespace assay
