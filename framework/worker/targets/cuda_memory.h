// Memory on a CUDA device.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "framework/worker/target.h"
#include "framework/worker/targets/cuda_api.h"

namespace assay::worker::cuda {

// Of the pages that the driver can map, or 0 if it cannot.
size_t mappable_page_bytes(Device device);

class DeviceMemory {
 public:
  // Exactly so many bytes, wherever the driver puts them.
  explicit DeviceMemory(size_t bytes);
  // Whole pages, with unmapped addresses on both sides.
  DeviceMemory(size_t bytes, Device device, size_t page_bytes);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { free(); }

  Address start() const { return start_; }
  size_t size() const { return size_; }

 private:
  void free();

  Address start_ = 0;
  size_t size_;
  size_t guard_bytes_ = 0;  // on each side
};

// The mirror of a range of the worker's memory, which `memory` must have room for.
std::unique_ptr<Buffer> mirror(std::span<std::byte> range, std::unique_ptr<DeviceMemory> memory,
                               Stream stream);

}  // namespace assay::worker::cuda
