// The OpenCL target: a context, a queue and buffers on one device.
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/worker/stop.h"
#include "framework/worker/target_table.h"
#include "framework/worker/targets/device.h"
#include "framework/worker/targets/host.h"
#include "framework/worker/targets/oclgrind.h"
#include "framework/worker/targets/opencl_api.h"
#include "framework/worker/targets/opencl_clock.h"
#include "framework/worker/targets/opencl_comparer.h"
#include "framework/worker/targets/opencl_delay.h"
#include "framework/worker/targets/opencl_devices.h"

namespace assay::worker {
namespace {

void explain_link_error(std::string_view error) {
  const bool lacks_function = error.find("undefined symbol: cl") != std::string_view::npos;
  if (lacks_function || error.starts_with("libOpenCL")) require_opencl_loader();
}

std::vector<protocol::Device> list_devices() {
  std::vector<protocol::Device> devices;
  for (cl_device_id id : opencl_devices()) devices.push_back(describe_device(id));
  return devices;
}

class OpenclBuffer : public Buffer {
 public:
  OpenclBuffer(cl_command_queue queue, MemoryObject memory, const std::byte* start, bool is_mirror,
               OpenclComparer& comparer)
      : queue_(queue),
        memory_(std::move(memory)),
        start_(start),
        is_mirror_(is_mirror),
        comparer_(comparer) {}

  void bind(AssayTensor& tensor, std::byte* first_element) const override {
    tensor.data = memory_.get();
    tensor.offset = first_element - start_;
  }
  void upload(std::span<const std::byte> part) const override {
    if (is_mirror_) enqueue_write(queue_, memory_.get(), part.data() - start_, part);
  }
  void download(std::span<std::byte> part) const override {
    if (is_mirror_) enqueue_read(queue_, memory_.get(), part.data() - start_, part);
  }
  void copy(std::span<std::byte> part, const Buffer& source,
            const std::byte* origin) const override {
    const auto& from = dynamic_cast<const OpenclBuffer&>(source);
    enqueue_copy(queue_, from.memory_.get(), origin - from.start_, memory_.get(),
                 part.data() - start_, part.size());
  }
  void fill(std::span<std::byte> part, uint64_t word) const override {
    enqueue_fill(queue_, memory_.get(), part.data() - start_, part.size(), word);
  }
  bool equals(std::span<const std::byte> part, const Buffer& other,
              const std::byte* origin) const override {
    const auto& theirs = dynamic_cast<const OpenclBuffer&>(other);
    return comparer_.are_equal(start_of(part.data()), theirs.start_of(origin), part.size());
  }

 private:
  OpenclComparer::Start start_of(const std::byte* byte) const {
    return {memory_.get(), static_cast<cl_ulong>(byte - start_)};
  }

  cl_command_queue queue_;
  MemoryObject memory_;
  const std::byte* start_;  // what offset 0 stands for
  bool is_mirror_;
  OpenclComparer& comparer_;
};

class OpenclCacheSweep : public CacheSweep {
 public:
  OpenclCacheSweep(cl_command_queue queue, std::vector<MemoryObject> parts, size_t part_bytes)
      : queue_(queue), parts_(std::move(parts)), part_bytes_(part_bytes) {}

  void run() override {
    for (const MemoryObject& part : parts_) {
      enqueue_fill(queue_, part.get(), /*offset=*/0, part_bytes_, /*word=*/0);
    }
  }
  bool is_enqueued() const override { return true; }

 private:
  cl_command_queue queue_;
  std::vector<MemoryObject> parts_;
  size_t part_bytes_;
};

class OpenclTarget : public DeviceTarget {
 public:
  explicit OpenclTarget(cl_device_id device) {
    const protocol::Device description = describe_device(device);
    if (!description.sanitizer.empty()) sanitizer_log_.emplace();

    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, device_info<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
    cl_int status = CL_SUCCESS;
    context_ = opencl().clCreateContext(properties, 1, &device, nullptr, nullptr, &status);
    check_opencl(status, "creating a context");
    queue_ = opencl().clCreateCommandQueue(context_, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check_opencl(status, "creating a queue");
    comparer_.emplace(context_, queue_);
    largest_buffer_ = device_info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    is_a_gpu_ = description.kind == "gpu" && !sanitizer_log_;
    const bool may_share = description.kind == "cpu" && std::getenv("ASSAY_OPENCL_COPY") == nullptr;
    shares_memory_ = may_share && probe_shared_memory();
  }

  MemoryRules memory_rules() const override {
    MemoryRules rules{.guard = Guard::none,
                      .is_mirrored = !shares_memory_,
                      .canary_bytes = device_canary_bytes,
                      .largest_buffer = largest_buffer_};
    if (shares_memory_) rules.guard = Guard::unmapped;
    if (sanitizer_log_) rules.guard = Guard::sanitizer;
    return rules;
  }

  std::unique_ptr<Buffer> buffer_for(std::span<std::byte> memory) const override {
    const bool is_mirror = !shares_memory_;
    return std::make_unique<OpenclBuffer>(queue_,
                                          is_mirror ? allocate(memory.size()) : wrap(memory),
                                          memory.data(), is_mirror, *comparer_);
  }

  void* queue() const override { return queue_; }

  void wait() const override {
    finish_queue(queue_);
    if (sanitizer_log_) sanitizer_log_->check();
  }

  void drain() const override { opencl().clFinish(queue_); }

  bool can_delay() const override { return is_a_gpu_; }

  void delay(double nanoseconds) const override {
    if (!delay_) delay_.emplace(context_, queue_);
    delay_->enqueue(nanoseconds);
  }

  std::unique_ptr<CacheSweep> cache_sweep(size_t bytes) const override {
    if (shares_memory_) return host_cache_sweep(bytes);
    std::vector<MemoryObject> parts((bytes + largest_buffer_ - 1) / largest_buffer_);
    const size_t part_bytes = bytes / parts.size();
    for (MemoryObject& part : parts) part = allocate(part_bytes);
    return std::make_unique<OpenclCacheSweep>(queue_, std::move(parts), part_bytes);
  }

 private:
  std::unique_ptr<DeviceClock> make_clock() const override {
    if (!clock_scratch_) {
      const size_t bytes = std::min<size_t>(1 << 20, largest_buffer_);
      clock_scratch_ = allocate(bytes);
      true_stamps_ = probe_stamps(queue_, clock_scratch_.get(), bytes);
    }
    return opencl_clock(queue_, true_stamps_, clock_scratch_.get());
  }

  MemoryObject create(cl_mem_flags flags, size_t size, void* memory) const {
    cl_int status = CL_SUCCESS;
    MemoryObject created(opencl().clCreateBuffer(context_, flags, size, memory, &status));
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
      decline("the device has no room for a buffer of " + std::to_string(size) +
              " bytes; its largest is " + std::to_string(largest_buffer_));
    }
    check_opencl(status, "creating a buffer");
    return created;
  }

  MemoryObject allocate(size_t size) const { return create(CL_MEM_READ_WRITE, size, nullptr); }

  MemoryObject wrap(std::span<std::byte> memory) const {
    return create(CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, memory.size(), memory.data());
  }

  // The specification lets a driver keep a copy of wrapped memory, so try both directions.
  bool probe_shared_memory() const {
    alignas(4096) static std::byte page[4096];
    const MemoryObject wrapped = wrap(page);
    std::byte value{1};
    enqueue_write(queue_, wrapped.get(), 0, {&value, 1});
    finish_queue(queue_);
    const bool host_sees_device = page[0] == value;
    page[0] = std::byte{2};
    enqueue_read(queue_, wrapped.get(), 0, {&value, 1});
    finish_queue(queue_);
    return host_sees_device && value == std::byte{2};
  }

  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  size_t largest_buffer_ = 0;
  // Whether kernels work on the very host memory that a buffer wraps, guard pages and all.
  bool shares_memory_ = false;
  bool is_a_gpu_ = false;
  std::optional<OclgrindLog> sanitizer_log_;
  mutable std::optional<OpenclComparer> comparer_;
  mutable std::optional<OpenclDelay> delay_;
  // These two are set by the first timing.
  mutable MemoryObject clock_scratch_;
  mutable TrueStamps true_stamps_ = TrueStamps::none;
};

std::unique_ptr<Target> open_device(uint32_t index) {
  const std::vector<cl_device_id> devices = opencl_devices();
  if (index >= devices.size()) fail("the OpenCL device is gone");
  return std::make_unique<OpenclTarget>(devices[index]);
}

}  // namespace

TargetType opencl_target_type() {
  return {.id = ASSAY_TARGET_OPENCL,
          .traits = {.name = "opencl",
                     .title = "OpenCL",
                     .uses_device = true,
                     .compiles_at_run_time = true,
                     .driver_package = "pocl-opencl-icd"},
          .open = open_device,
          .driver_stage = "the OpenCL driver",
          .list_devices = list_devices,
          .load_driver = [] { open_opencl_loader(); },
          .explain_link_error = explain_link_error};
}

}  // namespace assay::worker
