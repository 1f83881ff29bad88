#pragma once

#include <assay/draw.h>

#include <functional>

#include "framework/op/catalogue.h"

namespace assay {

// An Op::draw for an op that has none. It starts from the op's example, and keeps each change of a
// rank, a size or a parameter that `resolve` accepts. Threads may share it. Throws InputError.
std::function<void(Draw&)> learn_draw(const Op& op, const Catalogue& catalogue);

}  // namespace assay
