// The ops of the family "scan", which carry something along a sequence.
#pragma once

#include <assay/draw.h>

#include "framework/op/catalogue.h"

namespace assay {

void add_cumsum_op(Catalogue& catalogue);
void add_causal_conv_op(Catalogue& catalogue);
void add_gated_delta_op(Catalogue& catalogue);
void add_ssm_scan_op(Catalogue& catalogue);

void draw_cumsum(Draw& draw);
void draw_causal_conv(Draw& draw);
void draw_gated_delta(Draw& draw);
void draw_ssm_scan(Draw& draw);

}  // namespace assay
