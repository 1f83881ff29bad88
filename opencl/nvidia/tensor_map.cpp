#include "opencl/nvidia/tensor_map.h"

#include <algorithm>

namespace assay::opencl {
namespace {

constexpr size_t map_bytes = 128;
constexpr int32_t least_rank = 4;
constexpr int64_t warp_items = 32;
// Earlier assemblers take a map's strides in another unit.
constexpr int first_driver_release = 570;

}  // namespace

bool has_tensor_maps(const Device& device) {
  return device.compute_capability == 90 && device.driver_release >= first_driver_release;
}

TensorMap::TensorMap(const Call& call, int64_t element_bytes, const std::vector<MapAxis>& axes,
                     int64_t swizzle_bytes)
    : target_(std::make_shared<Target>()) {
  require(has_tensor_maps(device_of(call)), "needs compute capability 9.0 and driver 570 or later");
  std::ranges::copy(axes, layout_.axes.begin());
  layout_.rank = std::max(static_cast<int32_t>(axes.size()), least_rank);
  layout_.element_bytes = static_cast<int32_t>(element_bytes);
  layout_.swizzle_bytes = swizzle_bytes;
  const Program program = {.file = "nvidia/tensor_map.cl", .hopper = true, .has_ptx_memory = true};
  make_ = Kernel(call, program, "make_tensor_map", {warp_items});
  map_ = Buffer(call, map_bytes);
}

const Buffer& TensorMap::of(const Call& call, Address tensor) const {
  if (!target_) return map_;
  if (tensor.memory != target_->memory.get() || tensor.offset != target_->offset) {
    make_(call, {}, tensor, map_, layout_);
    *target_ = {hold(tensor), tensor.offset};
  }
  return map_;
}

}  // namespace assay::opencl
