// The ops of the family "indexing", which read or write at the places that a tensor of indices
// names.
#pragma once

#include <assay/draw.h>

#include "framework/op/catalogue.h"

namespace assay {

void add_indexed_gather_ops(Catalogue& catalogue);
void add_scatter_ops(Catalogue& catalogue);
void add_cache_write_ops(Catalogue& catalogue);

void draw_gather_elements(Draw& draw);
void draw_gather_nd(Draw& draw);
void draw_scatter_elements(Draw& draw);
void draw_scatter_nd(Draw& draw);
void draw_scatter_rows(Draw& draw);
void draw_cache_update(Draw& draw);

}  // namespace assay
