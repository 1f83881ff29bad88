// The CUDA target: a stream in one device's primary context, which the CUDA runtime uses too.
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "framework/support/stopwatch.h"
#include "framework/worker/invocation.h"
#include "framework/worker/stop.h"
#include "framework/worker/target_table.h"
#include "framework/worker/targets/cuda_busy_stream.h"
#include "framework/worker/targets/cuda_gate.h"
#include "framework/worker/targets/cuda_memory.h"

namespace assay::worker {
namespace {

void explain_link_error(std::string_view error) {
  const bool lacks_function = error.find("undefined symbol: cu") != std::string_view::npos;
  if (lacks_function || error.starts_with("libcuda.so")) cuda::require_driver();
}

void start_driver() {
  const cuda::Status status = cuda::initialize.attempt(/*flags=*/0);
  if (status == cuda::success) return;
  const char* text = nullptr;
  if (cuda::error_text.attempt(status, &text) != cuda::success) text = "it does not start";
  fail(std::string("there is no CUDA device; the driver says: ") + text);
}

int attribute_of(cuda::Device device, cuda::Attribute attribute) {
  int value = 0;
  cuda::device_attribute(&value, attribute, device);
  return value;
}

cuda::Device device_at(uint32_t index) {
  cuda::Device device = 0;
  cuda::device_numbered(&device, static_cast<int>(index));
  return device;
}

protocol::Device describe(cuda::Device device) {
  char name[256] = {};
  cuda::device_name(name, sizeof name - 1, device);
  int version = 0;
  cuda::driver_version(&version);
  const int capability = 10 * attribute_of(device, cuda::Attribute::capability_major) +
                         attribute_of(device, cuda::Attribute::capability_minor);
  return {
      .name = name,
      .kind = "gpu",
      .driver =
          "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10),
      .cache_bytes = static_cast<uint64_t>(attribute_of(device, cuda::Attribute::l2_cache_bytes)),
      .features = {"sm_" + std::to_string(capability)}};
}

std::vector<protocol::Device> list_devices() {
  start_driver();
  int count = 0;
  cuda::device_count(&count);
  std::vector<protocol::Device> devices;
  devices.reserve(count);
  for (int index = 0; index < count; ++index) devices.push_back(describe(device_at(index)));
  return devices;
}

class CudaCacheSweep : public CacheSweep {
 public:
  CudaCacheSweep(cuda::Stream stream, size_t bytes) : stream_(stream), memory_(bytes) {}

  void run() override { cuda::fill_bytes(memory_.start(), 0, memory_.size(), stream_); }
  bool is_enqueued() const override { return true; }

 private:
  cuda::Stream stream_;
  cuda::DeviceMemory memory_;
};

cuda::Context enter_primary_context(cuda::Device device) {
  cuda::Context context = nullptr;
  cuda::retain_primary_context(&context, device);
  cuda::set_context(context);
  return context;
}

// It is not tied to the default stream, as a framework's streams are not.
cuda::Stream new_stream() {
  constexpr unsigned non_blocking = 1;
  cuda::Stream stream = nullptr;
  cuda::create_stream(&stream, non_blocking);
  return stream;
}

cuda::Event new_event() {
  cuda::Event event = nullptr;
  cuda::create_event(&event, /*flags=*/0);
  return event;
}

class CudaTarget : public Target {
 public:
  explicit CudaTarget(cuda::Device device) : device_(device) {}

  MemoryRules memory_rules() const override {
    MemoryRules rules{.is_mirrored = true, .canary_bytes = device_canary_bytes};
    if (is_sanitized_) {
      rules.guard = Guard::sanitizer;
    } else if (page_bytes_ > 0) {
      rules.guard = Guard::unmapped;
      rules.page_bytes = page_bytes_;
    }
    return rules;
  }

  std::unique_ptr<Buffer> buffer_for(std::span<std::byte> range) const override {
    if (memory_rules().guard != Guard::unmapped) {
      return cuda::mirror(range, std::make_unique<cuda::DeviceMemory>(range.size()), stream_);
    }
    auto guarded = std::make_unique<cuda::DeviceMemory>(range.size(), device_, page_bytes_);
    return cuda::mirror(range, std::move(guarded), stream_);
  }

  void* queue() const override { return stream_; }

  // For every stream, so that a fault is blamed on its own case. A kernel may have changed devices.
  void wait() const override {
    cuda::set_context(context_);
    cuda::wait_for_context();
  }
  void drain() const override { cuda::wait_for_context.attempt(); }

  void run_on_busy_queue(std::span<const QueuedTensor> tensors,
                         const std::function<void()>& enqueue) const override {
    busy_stream_.run(tensors, enqueue);
    wait();
  }

  std::unique_ptr<CacheSweep> cache_sweep(size_t bytes) const override {
    return std::make_unique<CudaCacheSweep>(stream_, bytes);
  }

  protocol::Sample measure(Invocation& invocation, const SampleRequest& request) const override {
    constexpr int habitual_waits = 2;
    int& waits = request.clock_record.waits_for_the_queue;
    if (waits < habitual_waits) {
      // The device starts once all is enqueued, so that its clock sees no gaps between launches.
      cuda::Gate gate(stream_, std::chrono::milliseconds(100));
      const Stopwatch stopwatch;
      const protocol::Sample sample = enqueue_sample(invocation, request);
      const bool has_held = gate.open();
      wait();
      waits = has_held ? 0 : waits + 1;
      if (has_held) return with_times(sample, request, stopwatch.nanoseconds());
    }
    const Stopwatch stopwatch;
    const protocol::Sample sample = enqueue_sample(invocation, request);
    wait();
    return with_times(sample, request, stopwatch.nanoseconds());
  }

 private:
  protocol::Sample enqueue_sample(Invocation& invocation, const SampleRequest& request) const {
    if (request.sweep != nullptr) request.sweep->run();
    if (request.may_lead_in) invocation.run_bare();
    cuda::record_event(start_, stream_);
    const Stopwatch stopwatch;
    for (uint32_t run = 0; run < request.runs; ++run) invocation.run_bare();
    const double calls_ns = stopwatch.nanoseconds();
    cuda::record_event(stop_, stream_);
    return {.python_ns = calls_ns / request.runs};
  }

  protocol::Sample with_times(protocol::Sample sample, const SampleRequest& request,
                              double wall_ns) const {
    float milliseconds = 0;
    cuda::milliseconds_between(&milliseconds, start_, stop_);
    sample.ns = 1e6 * milliseconds / request.runs;
    const double calls = request.runs + (request.may_lead_in ? 1 : 0);
    if (request.sweep == nullptr) sample.wall_ns = wall_ns / calls;
    return sample;
  }

  cuda::Device device_;
  cuda::Context context_ = enter_primary_context(device_);
  cuda::Stream stream_ = new_stream();
  cuda::Event start_ = new_event();
  cuda::Event stop_ = new_event();
  size_t page_bytes_ = cuda::mappable_page_bytes(device_);
  bool is_sanitized_ = std::getenv("ASSAY_COMPUTE_SANITIZER") != nullptr;
  mutable cuda::BusyStream busy_stream_{stream_};
};

std::unique_ptr<Target> open_device(uint32_t index) {
  start_driver();
  return std::make_unique<CudaTarget>(device_at(index));
}

}  // namespace

TargetType cuda_target_type() {
  return {.id = ASSAY_TARGET_CUDA,
          .traits = {.name = "cuda",
                     .title = "CUDA",
                     .uses_device = true,
                     .compiles_at_run_time = true,
                     .driver_package = "nvidia-driver",
                     .can_hold_queue = true},
          .open = open_device,
          .driver_stage = "the CUDA driver",
          .list_devices = list_devices,
          .load_driver = [] { cuda::open_driver(); },
          .explain_link_error = explain_link_error};
}

}  // namespace assay::worker
