// What the targets that enqueue their work on a device have in common.
#pragma once

#include <cstddef>
#include <memory>

#include "framework/worker/target.h"

namespace assay::worker {

// Two marks in a device's queue.
class DeviceClock {
 public:
  virtual ~DeviceClock() = default;

  // These only enqueue.
  virtual void start() = 0;
  virtual void stop() = 0;
  // Once the queue has finished. Not positive if the driver gives its marks no times.
  virtual double nanoseconds() const = 0;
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
