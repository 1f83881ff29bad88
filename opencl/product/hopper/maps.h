// The tensor maps through which the kernel loads its stages and stores its pieces.
#pragma once

#include "opencl/nvidia/tensor_map.h"
#include "opencl/product/hopper/geometry.h"
#include "opencl/product/hopper/tile.h"

namespace assay::opencl::hopper {

struct Maps {
  TensorMap a;
  TensorMap b;
  TensorMap y;
  int64_t stage_bytes = 0;  // of all the boxes that fill a stage
};

Maps maps_of(const Call& call, const Convolution& convolution, const Geometry& geometry,
             const Workload& workload, const Tile& tile);

}  // namespace assay::opencl::hopper
