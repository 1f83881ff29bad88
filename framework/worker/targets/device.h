// Timing on a device whose driver's clock must be held against the host's.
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
  virtual std::unique_ptr<DeviceClock> make_clock() const = 0;
};

}  // namespace assay::worker
