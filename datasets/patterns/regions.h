// Parts of a tensor, drawn at random. The tensor is not empty.
#pragma once

#include <functional>

#include "datasets/patterns.h"
#include "framework/op/indexing.h"

namespace assay {

// Whether a flat index is inside.
using Region = std::function<bool(int64_t index)>;

// The rows along some axis, often the context's. Now and then the whole tensor is one row.
Rows draw_rows(const Shape& shape, const PatternContext& context, Random& random);

// About `share` of the positions along some axis, alone or in aligned runs: whole rows, columns or
// channels. At least one is inside, unless it is the only one.
Region draw_lines(const Shape& shape, double share, Random& random);
// The head, the tail or an inner stretch of some axis, and at most a quarter of it.
Region draw_stretch(const Shape& shape, const PatternContext& context, Random& random);
// About `share` of the aligned tiles of some size, over the last axis and the rows.
Region draw_tiles(const Shape& shape, double share, Random& random);
// About `share` of the elements.
Region draw_scattered(double share, Random& random);

}  // namespace assay
