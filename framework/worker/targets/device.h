// What the targets that enqueue their work on a device have in common.
#pragma once

#include <cstddef>
#include <memory>

#include "framework/worker/target.h"

namespace assay::worker {

// Marks in a device's queue.
class DeviceClock {
 public:
  virtual ~DeviceClock() = default;

  // Enqueues one, and gives its number. The first is 0.
  virtual size_t mark() = 0;
  // Once the queue has finished. Not positive if the driver gives its marks no times.
  virtual double nanoseconds_between(size_t first, size_t last) const = 0;
};

class DeviceTarget : public Target {
 public:
  protocol::Sample measure(Invocation& invocation, const SampleRequest& request) const override;

 protected:
  // A device may have no guard pages, so it gets more canaries than the host.
  static constexpr size_t canary_bytes = 4096;

  virtual std::unique_ptr<DeviceClock> make_clock() const = 0;
};

}  // namespace assay::worker
