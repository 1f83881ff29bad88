// The kernel of product.cl for one convolution and one tile, with all its arguments.
#pragma once

#include "opencl/layer/finish.h"
#include "opencl/product/hopper/maps.h"

namespace assay::opencl::hopper {

Workload workload_of(const Convolution& convolution);

// Schedule in work.cl.
struct Schedule {
  Divisor splits;
  Divisor layer_tiles;
  Divisor band_tiles;
  Divisor band_height;
  Divisor last_band_height;
  int32_t last_band;
  int32_t across;
  int32_t turns;
  int32_t slices;
  int32_t stage_bytes = 0;
  int32_t a_is_batched = 0;
  int32_t b_is_batched = 0;
  int32_t tail_channel;
  int32_t skipped_parts;
  int32_t tail_parts;
  int32_t last_column;
  int32_t unused = 0;
};

class Launch {
 public:
  Launch(const Call& call, const Convolution& convolution, const Tile& tile);

  void operator()(const Call& call, Address a, Address b) const;

 private:
  Geometry geometry_;
  Finish finish_;
  Schedule schedule_ = {};
  Maps maps_;
  Buffer layers_;  // null if the kernel can count them
  Buffer partials_;
  Buffer counters_;
  Kernel kernel_;
  Grid grid_;
};

}  // namespace assay::opencl::hopper
