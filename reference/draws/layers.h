// Op::draw for the layers between a model's products.
#pragma once

#include <assay/draw.h>

namespace assay {

void draw_rope(Draw& draw);
void draw_rope_table(Draw& draw);
void draw_gated_activation(Draw& draw);
void draw_add_layer_norm(Draw& draw);
void draw_add_rms_norm(Draw& draw);
void draw_group_norm(Draw& draw);

}  // namespace assay
