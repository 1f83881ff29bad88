// The ops on truth values.
#pragma once

#include <assay/op.h>

namespace assay {

// An output element that is 1 or 0.
Bounded truth_value(bool holds, const Call& call);

}  // namespace assay
