// The ops on truth values.
#pragma once

#include <assay/op.h>

#include "framework/op/catalogue.h"

namespace assay {

// An output element that is 1 or 0.
Bounded truth_value(bool holds, const Call& call);

void add_logical_ops(Catalogue& catalogue);

}  // namespace assay
