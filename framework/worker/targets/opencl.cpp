// OpenCL through a loader that is opened at run time, so that the worker also starts without one.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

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
#include "framework/worker/targets/pocl.h"

namespace assay::worker {
namespace {

bool open_loader() {
  static const bool opened = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL) != nullptr ||
                             dlopen("libOpenCL.so", RTLD_NOW | RTLD_GLOBAL) != nullptr;
  return opened;
}

void require_loader() {
  if (!open_loader()) fail("there is no OpenCL loader; install the package ocl-icd-libopencl1");
}

void explain_link_error(std::string_view error) {
  const bool lacks_function = error.find("undefined symbol: cl") != std::string_view::npos;
  if (lacks_function || error.starts_with("libOpenCL")) require_loader();
}

// Looked up in the whole process and not in the loader, because a sanitizer preloads its own.
template <typename Function>
Function* find_function(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) fail(std::string("the OpenCL loader lacks ") + name);
  return reinterpret_cast<Function*>(address);
}

#define ASSAY_OPENCL_FUNCTION(name) decltype(::name)* name = find_function<decltype(::name)>(#name)
struct Functions {
  ASSAY_OPENCL_FUNCTION(clGetPlatformIDs);
  ASSAY_OPENCL_FUNCTION(clGetPlatformInfo);
  ASSAY_OPENCL_FUNCTION(clGetDeviceIDs);
  ASSAY_OPENCL_FUNCTION(clGetDeviceInfo);
  ASSAY_OPENCL_FUNCTION(clCreateContext);
  ASSAY_OPENCL_FUNCTION(clCreateCommandQueue);
  ASSAY_OPENCL_FUNCTION(clCreateBuffer);
  ASSAY_OPENCL_FUNCTION(clReleaseMemObject);
  ASSAY_OPENCL_FUNCTION(clEnqueueWriteBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueReadBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueCopyBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueMarkerWithWaitList);
  ASSAY_OPENCL_FUNCTION(clEnqueueFillBuffer);
  ASSAY_OPENCL_FUNCTION(clGetEventProfilingInfo);
  ASSAY_OPENCL_FUNCTION(clReleaseEvent);
  ASSAY_OPENCL_FUNCTION(clFinish);
};
#undef ASSAY_OPENCL_FUNCTION

const Functions& opencl() {
  static const Functions functions;
  return functions;
}

// After an error a GPU's context is often lost for good, so the worker is replaced.
void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) crash("OpenCL error " + std::to_string(status) + " while " + action);
}

template <typename Query, typename Object>
std::string text_info(Query query, Object object, cl_uint name) {
  char text[1024] = {};
  query(object, name, sizeof text - 1, text, nullptr);
  std::string trimmed = text;
  trimmed.erase(trimmed.find_last_not_of(' ') + 1);
  return trimmed;
}

template <typename Value>
Value device_info(cl_device_id device, cl_device_info name) {
  Value value{};
  opencl().clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

std::vector<cl_device_id> all_devices() {
  require_loader();
  cl_uint count = 0;
  if (opencl().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(opencl().clGetPlatformIDs(count, platforms.data(), nullptr), "listing platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) {
      continue;
    }
    devices.resize(devices.size() + count);
    check(opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                                  devices.data() + devices.size() - count, nullptr),
          "listing devices");
  }
  if (devices.empty()) {
    const std::string name = text_info(opencl().clGetPlatformInfo, platforms[0], CL_PLATFORM_NAME);
    fail("the OpenCL driver " + name + " offers no device" + pocl_cache_fault(name));
  }
  return devices;
}

const char* kind_of(cl_device_id id) {
  const auto type = device_info<cl_device_type>(id, CL_DEVICE_TYPE);
  if (type & CL_DEVICE_TYPE_GPU) return "gpu";
  return type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

protocol::Device describe(cl_device_id id) {
  const auto platform = device_info<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  protocol::Device device{
      .name = text_info(opencl().clGetDeviceInfo, id, CL_DEVICE_NAME),
      .kind = kind_of(id),
      .driver = text_info(opencl().clGetPlatformInfo, platform, CL_PLATFORM_VERSION) + ", driver " +
                text_info(opencl().clGetDeviceInfo, id, CL_DRIVER_VERSION),
      .cache_bytes = device_info<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)};
  recognise_oclgrind(device);
  return device;
}

std::vector<protocol::Device> list_devices() {
  std::vector<protocol::Device> devices;
  for (cl_device_id id : all_devices()) devices.push_back(describe(id));
  return devices;
}

struct Release {
  void operator()(cl_mem memory) const { opencl().clReleaseMemObject(memory); }
  void operator()(cl_event event) const { opencl().clReleaseEvent(event); }
};
using MemoryObject = std::unique_ptr<_cl_mem, Release>;
using Event = std::unique_ptr<_cl_event, Release>;

void enqueue_write(cl_command_queue queue, cl_mem memory, size_t offset,
                   std::span<const std::byte> source) {
  check(opencl().clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, source.size(), source.data(),
                                      0, nullptr, nullptr),
        "writing a tensor");
}

void enqueue_read(cl_command_queue queue, cl_mem memory, size_t offset,
                  std::span<std::byte> destination) {
  check(opencl().clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, destination.size(),
                                     destination.data(), 0, nullptr, nullptr),
        "reading a tensor back, as after an access out of bounds");
}

void enqueue_fill(cl_command_queue queue, cl_mem memory, size_t offset, size_t size, uint64_t word,
                  cl_event* event = nullptr) {
  check(opencl().clEnqueueFillBuffer(queue, memory, &word, sizeof word, offset,
                                     size / sizeof word * sizeof word, 0, nullptr, event),
        "filling a buffer");
}

class OpenclBuffer : public Buffer {
 public:
  OpenclBuffer(cl_command_queue queue, MemoryObject memory, const std::byte* start, bool is_mirror)
      : queue_(queue), memory_(std::move(memory)), start_(start), is_mirror_(is_mirror) {}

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
    check(opencl().clEnqueueCopyBuffer(queue_, from.memory_.get(), memory_.get(),
                                       origin - from.start_, part.data() - start_, part.size(), 0,
                                       nullptr, nullptr),
          "copying a tensor");
  }
  void fill(std::span<std::byte> part, uint64_t word) const override {
    enqueue_fill(queue_, memory_.get(), part.data() - start_, part.size(), word);
  }

 private:
  cl_command_queue queue_;
  MemoryObject memory_;
  const std::byte* start_;  // what offset 0 stands for
  bool is_mirror_;
};

class OpenclCacheSweep : public CacheSweep {
 public:
  OpenclCacheSweep(cl_command_queue queue, MemoryObject memory, size_t bytes)
      : queue_(queue), memory_(std::move(memory)), bytes_(bytes) {}

  void run() override { enqueue_fill(queue_, memory_.get(), /*offset=*/0, bytes_, /*word=*/0); }
  bool is_enqueued() const override { return true; }

 private:
  cl_command_queue queue_;
  MemoryObject memory_;
  size_t bytes_;
};

Event enqueue_marker(cl_command_queue queue) {
  cl_event event = nullptr;
  check(opencl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "enqueuing a marker");
  return Event(event);
}

Event enqueue_timed_fill(cl_command_queue queue, cl_mem memory, size_t size) {
  cl_event event = nullptr;
  enqueue_fill(queue, memory, /*offset=*/0, size, /*word=*/0, &event);
  return Event(event);
}

// 0 if the driver gives the command no time.
cl_ulong time_of(const Event& command, cl_profiling_info moment = CL_PROFILING_COMMAND_END) {
  cl_ulong time = 0;
  const cl_int status =
      opencl().clGetEventProfilingInfo(command.get(), moment, sizeof time, &time, nullptr);
  return status == CL_SUCCESS ? time : 0;
}

// The commands whose times a driver gives truly. Some stamp a marker before the work ahead of it
// has ended, or never.
enum class TrueStamps : uint8_t { markers, fills, none };

class OpenclClock : public DeviceClock {
 public:
  // `scratch` takes the tiny fills that stand in for markers.
  OpenclClock(cl_command_queue queue, TrueStamps stamps, cl_mem scratch)
      : queue_(queue), stamps_(stamps), scratch_(scratch) {}

  size_t mark() override {
    if (stamps_ == TrueStamps::fills) {
      marks_.push_back(enqueue_timed_fill(queue_, scratch_, sizeof(uint64_t)));
    } else {
      marks_.push_back(enqueue_marker(queue_));
    }
    return marks_.size() - 1;
  }
  double nanoseconds_between(size_t first, size_t last) const override {
    if (stamps_ == TrueStamps::none) return 0;
    const cl_ulong start = time_of(marks_[first]);
    const cl_ulong stop = time_of(marks_[last]);
    return start == 0 || stop < start ? 0 : static_cast<double>(stop - start);
  }

 private:
  cl_command_queue queue_;
  TrueStamps stamps_;
  cl_mem scratch_;
  std::vector<Event> marks_;
};

class OpenclTarget : public DeviceTarget {
 public:
  explicit OpenclTarget(cl_device_id device) {
    const protocol::Device description = describe(device);
    if (!description.sanitizer.empty()) sanitizer_log_.emplace();

    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, device_info<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
    cl_int status = CL_SUCCESS;
    context_ = opencl().clCreateContext(properties, 1, &device, nullptr, nullptr, &status);
    check(status, "creating a context");
    queue_ = opencl().clCreateCommandQueue(context_, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "creating a queue");
    largest_buffer_ = device_info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    const bool may_share = description.kind == "cpu" && std::getenv("ASSAY_OPENCL_COPY") == nullptr;
    shares_memory_ = may_share && probe_shared_memory();
  }

  MemoryRules memory_rules() const override {
    MemoryRules rules{.guard = Guard::none, .canary_bytes = canary_bytes};
    if (shares_memory_) rules.guard = Guard::unmapped;
    if (sanitizer_log_) rules.guard = Guard::sanitizer;
    return rules;
  }

  std::unique_ptr<Buffer> buffer_for(std::span<std::byte> memory) const override {
    const bool is_mirror = !shares_memory_;
    return std::make_unique<OpenclBuffer>(
        queue_, is_mirror ? allocate(memory.size()) : wrap(memory), memory.data(), is_mirror);
  }

  void* queue() const override { return queue_; }

  void wait() const override {
    finish();
    if (sanitizer_log_) sanitizer_log_->check();
  }

  void drain() const override { opencl().clFinish(queue_); }

  std::unique_ptr<CacheSweep> cache_sweep(size_t bytes) const override {
    if (shares_memory_) return host_cache_sweep(bytes);
    return std::make_unique<OpenclCacheSweep>(queue_, allocate(bytes), bytes);
  }

 private:
  static constexpr size_t clock_scratch_bytes = 1 << 20;

  std::unique_ptr<DeviceClock> make_clock() const override {
    if (!clock_scratch_) {
      clock_scratch_ = allocate(clock_scratch_bytes);
      true_stamps_ = probe_stamps();
    }
    return std::make_unique<OpenclClock>(queue_, true_stamps_, clock_scratch_.get());
  }

  // A large fill must be seen to take time, and a marker after it to end no sooner.
  TrueStamps probe_stamps() const {
    constexpr int tries = 4;
    std::vector<std::pair<Event, Event>> fills_and_markers;
    for (int i = 0; i < tries; ++i) {
      Event fill = enqueue_timed_fill(queue_, clock_scratch_.get(), clock_scratch_bytes);
      fills_and_markers.emplace_back(std::move(fill), enqueue_marker(queue_));
    }
    finish();
    bool fills_take_time = false;
    bool markers_follow = true;
    for (const auto& [fill, marker] : fills_and_markers) {
      if (time_of(fill) > time_of(fill, CL_PROFILING_COMMAND_START)) fills_take_time = true;
      if (time_of(marker) < time_of(fill)) markers_follow = false;
    }
    if (!fills_take_time) return TrueStamps::none;
    return markers_follow ? TrueStamps::markers : TrueStamps::fills;
  }

  void finish() const {
    check(opencl().clFinish(queue_), "waiting for the queue, as after an access out of bounds");
  }

  MemoryObject create(cl_mem_flags flags, size_t size, void* memory) const {
    cl_int status = CL_SUCCESS;
    MemoryObject created(opencl().clCreateBuffer(context_, flags, size, memory, &status));
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
      decline("the device has no room for a buffer of " + std::to_string(size) +
              " bytes; its largest is " + std::to_string(largest_buffer_));
    }
    check(status, "creating a buffer");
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
    finish();
    const bool host_sees_device = page[0] == value;
    page[0] = std::byte{2};
    enqueue_read(queue_, wrapped.get(), 0, {&value, 1});
    finish();
    return host_sees_device && value == std::byte{2};
  }

  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_ulong largest_buffer_ = 0;
  // Whether kernels work on the very host memory that a buffer wraps, guard pages and all.
  bool shares_memory_ = false;
  std::optional<OclgrindLog> sanitizer_log_;
  // These two are set by the first timing.
  mutable MemoryObject clock_scratch_;
  mutable TrueStamps true_stamps_ = TrueStamps::none;
};

std::unique_ptr<Target> open_device(uint32_t index) {
  const std::vector<cl_device_id> devices = all_devices();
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
          .load_driver = [] { open_loader(); },
          .explain_link_error = explain_link_error};
}

}  // namespace assay::worker
