// The form of a case, for an op without Op::draw: all that decides which of its sizes are tied.
#pragma once

#include <assay/draw.h>

#include "datasets/generation/sketch.h"
#include "framework/op/catalogue.h"

namespace assay {

// The op's example, and the optional inputs that it lacks if a shape can be found for them. Throws
// InputError.
Sketch whole_example(const Op& op, const Catalogue& catalogue);

// Changes the ranks, the flags, the words, and the parameters that name axes.
void draw_form(Draw& draw, Sketch& sketch);

}  // namespace assay
