// What Hopper's copy engine knows of a tensor. bulk.cl has the copies.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// MapAxis in tensor_map.cl.
struct MapAxis {
  int64_t size = 1;           // at least 1
  int64_t stride_bytes = 16;  // a multiple of 16; ignored for the innermost axis, which is dense
  int32_t box = 1;            // how far a box reaches, up to 256
  int32_t step = 1;           // a box takes every step-th element, up to 8
};

// Whether the device and its driver can make tensor maps.
bool has_tensor_maps(const Device& device);

class TensorMap {
 public:
  TensorMap() = default;
  // Two to five axes, innermost first. A box's rows have at most `swizzle_bytes` (32, 64 or 128)
  // and lie as swizzled() says. With 0 they are plain, and any multiple of 16 bytes.
  TensorMap(const Call& call, int64_t element_bytes, const std::vector<MapAxis>& axes,
            int64_t swizzle_bytes);

  // The argument for a Map parameter. It takes a launch only if the tensor, which is aligned to 16
  // bytes, has moved. The kernel must get the tensor too, or the driver would not know of its use.
  const Buffer& of(const Call& call, Address tensor) const;

 private:
  // MapLayout in tensor_map.cl.
  struct Layout {
    std::array<MapAxis, 5> axes;
    int32_t rank;
    int32_t element_bytes;
    int64_t swizzle_bytes;
  };
  struct Target {
    std::shared_ptr<void> memory;
    uint64_t offset = 0;
  };

  Layout layout_ = {};
  Kernel make_;
  Buffer map_;
  std::shared_ptr<Target> target_;  // copies share it, as they do the map
};

}  // namespace assay::opencl
