// The draws of the ops that take a mask.
#pragma once

#include <assay/draw.h>

namespace assay {

void draw_masked_attention(Draw& draw);
void draw_masked_softmax(Draw& draw);

}  // namespace assay
