// A target is where a kernel's tensors live, and how its work is awaited and timed. To add one,
// write a file in targets/ and give it a row in target_table.cpp. Any call may throw Stop.
#pragma once

#include <assay/plugin.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "framework/protocol/messages.h"

namespace assay::worker {

class Invocation;

// A range of the worker's memory as kernels see it: that very memory, or a mirror on a device.
class Buffer {
 public:
  virtual ~Buffer() = default;

  // Points a tensor at an element in the range.
  virtual void bind(AssayTensor& tensor, std::byte* first_element) const = 0;
  // These enqueue the copy of a part of the range to its mirror and back, if it has one.
  virtual void upload(std::span<const std::byte> part) const = 0;
  virtual void download(std::span<std::byte> part) const = 0;
  // These enqueue a change to a part as kernels see it, and move nothing to or from a device.
  // `origin` is in the range of `source`, which is another buffer of the same target.
  virtual void copy(std::span<std::byte> part, const Buffer& source,
                    const std::byte* origin) const = 0;
  // The part starts and ends at a multiple of the word's size.
  virtual void fill(std::span<std::byte> part, uint64_t word) const = 0;
  // Waits for the queue, and compares a part with its like in `other`, as kernels see both.
  virtual bool equals(std::span<const std::byte> part, const Buffer& other,
                      const std::byte* origin) const = 0;
};

// Fewer are quicker to download than a kernel that compares them is to build.
inline constexpr size_t least_bytes_compared_on_a_device = 4 << 20;

// What stops a kernel at the ends of a buffer.
enum class Guard : uint8_t {
  none,       // only canaries tell, and only of writes
  unmapped,   // unmapped memory, on the host or the device, lies before and after an arena's buffer
  sanitizer,  // each access is checked against the size of its buffer, so each tensor gets its own
};

// A device may have no guard pages, so it gets more canaries than the host.
inline constexpr size_t device_canary_bytes = 4096;

struct MemoryRules {
  Guard guard = Guard::none;
  bool is_mirrored = false;  // the device has memory of its own
  size_t canary_bytes = 0;   // on each side of a tensor that meets no guard
  // An arena's size is a multiple of this, for a device whose pages are larger than the host's.
  size_t page_bytes = 1;
  size_t largest_buffer = SIZE_MAX;  // in bytes
};

// Drives what a kernel has used out of the target's caches.
class CacheSweep {
 public:
  virtual ~CacheSweep() = default;

  virtual void run() = 0;
  // Whether run() only enqueues it.
  virtual bool is_enqueued() const = 0;
};

// How a device's clock has agreed with the host's, over the samples of one kernel.
struct ClockRecord {
  bool vouched_for = false;         // by a sample that was long enough to tell
  bool doubted = false;             // in the last sample
  int waits_for_the_queue = 0;      // samples in a row in which the kernel made the host wait
  double least_call_ns = HUGE_VAL;  // the host's time to enqueue one run
  bool may_delay = false;  // the kernel has shown that all its work waits its turn in the queue
};

struct SampleRequest {
  uint32_t runs = 1;
  bool count_events = false;
  // Whether one more run, ahead of those that are timed, would be short and change nothing.
  bool may_lead_in = false;
  CacheSweep* sweep = nullptr;  // to come before the runs
  ClockRecord& clock_record;
};

// A tensor whose contents the queue decides.
struct QueuedTensor {
  void* data;  // as the kernel has it
  size_t bytes;
  bool is_output;
};

// An open target, which serves every case for the life of the process.
class Target {
 public:
  virtual ~Target() = default;

  virtual MemoryRules memory_rules() const = 0;
  virtual std::unique_ptr<Buffer> buffer_for(std::span<std::byte> memory) const = 0;

  // What kernels get as AssayCall.queue.
  virtual void* queue() const = 0;
  // Waits for all that is enqueued, and reports what went wrong in it.
  virtual void wait() const = 0;
  // Only waits.
  virtual void drain() const = 0;

  // Where TargetTraits::can_hold_queue: calls `enqueue` as Run::on_busy_queue has it, and waits.
  virtual void run_on_busy_queue(std::span<const QueuedTensor> /*tensors*/,
                                 const std::function<void()>& enqueue) const {
    enqueue();
    wait();
  }

  // Enqueues a wait of about that long, behind which the host can get ahead of the device.
  virtual bool can_delay() const { return false; }
  virtual void delay(double /*nanoseconds*/) const {}

  virtual std::unique_ptr<CacheSweep> cache_sweep(size_t bytes) const = 0;
  // Runs a prepared kernel, waits for it, and gives the means over its runs.
  virtual protocol::Sample measure(Invocation& invocation, const SampleRequest& request) const = 0;
};

}  // namespace assay::worker
