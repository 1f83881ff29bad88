// What a depthwise convolution works out in prepare: the tiles of a line, and the packed weights.
#pragma once

#include <vector>

#include "neon/gemm/layer.h"
#include "neon/window/depthwise_line.h"
#include "neon/window/filter.h"
#include "neon/window/window.h"

namespace assay::neon {

struct PlannedTile {
  DepthwiseLoops::Loop loop;
  DepthwiseTile tile;
};

// The tiles that cover a line, whose input and output pixels are that many bytes apart.
std::vector<PlannedTile> plan_tiles(const DepthwiseLoops& loops, const WindowAxis& columns,
                                    int64_t input_bytes, int64_t output_bytes);

// In the layout that DepthwiseLine describes. If the channels are not whole groups, the last group
// overlaps the one before it.
struct DepthwiseWeights {
  DepthwiseWeights(const DepthwiseLoops& loops, const Layer& layer, const Filter& filter,
                   int64_t channels);

  int64_t header_bytes;  // before a group's taps
  int64_t band_bytes;
  int64_t group_bytes;
  Buffer groups;
};

}  // namespace assay::neon
