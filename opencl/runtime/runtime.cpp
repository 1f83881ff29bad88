#include "opencl/runtime/runtime.h"

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <utility>

#include "opencl/nvidia/retarget.h"
#include "opencl/runtime/binary_cache.h"
#include "opencl/runtime/source.h"

namespace assay::opencl {
namespace {

void check(cl_int status, std::string_view action, std::string_view subject = "") {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error("OpenCL error " + std::to_string(status) + " on " + std::string(action) +
                           std::string(subject));
}

cl_command_queue queue_of(const Call& call) {
  return static_cast<cl_command_queue>(call.raw().queue);
}

void release(void* buffer) { clReleaseMemObject(static_cast<cl_mem>(buffer)); }

bool wants_gpu_form(const cl::Device& device) {
  const char* variable = std::getenv("ASSAY_OPENCL_FORM");
  const std::string form = variable != nullptr ? variable : "";
  if (form.empty()) return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  if (form != "gpu" && form != "cpu") {
    throw std::invalid_argument("ASSAY_OPENCL_FORM is '" + form + "', but must be gpu or cpu");
  }
  return form == "gpu";
}

// Groups lie along the first dimension.
Limits limits_from(const cl::Device& device) {
  const size_t items = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  return {.group_items = static_cast<int64_t>(items),
          .local_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
          .buffer_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>())};
}

Device inspect(const cl::Device& device) {
  Device facts;
  facts.name = device.getInfo<CL_DEVICE_NAME>();
  facts.gpu = wants_gpu_form(device);
  facts.oclgrind = facts.name.starts_with("Oclgrind");
  facts.compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  facts.float_lanes = device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>();
  facts.limits = limits_from(device);
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  facts.nvidia = extensions.find("cl_nv_device_attribute_query") != std::string::npos;
  if (facts.nvidia) {
    facts.compute_capability =
        static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                         device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
    facts.driver_release = std::atoi(device.getInfo<CL_DRIVER_VERSION>().c_str());
  }
  return facts;
}

// PoCL keeps a cache of its own, and would compile every kernel of a program to give its binary.
// Oclgrind must build from source to apply its own options.
bool wants_binary_cache(const cl::Device& device) {
  const std::string platform =
      cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>();
  return platform != "Portable Computing Language" && platform != "Oclgrind";
}

struct BuiltKernel {
  cl::Kernel kernel;
  int64_t most_items = 0;
  int64_t own_local_bytes = 0;
};

// Asks at once, since arguments count towards the local memory as soon as they are set.
BuiltKernel create_kernel(const cl::Program& program, const std::string& name,
                          const cl::Device& device) {
  cl_int status = CL_SUCCESS;
  const cl::Kernel kernel(program, name.c_str(), &status);
  check(status, "creating the kernel ", name);
  const size_t items = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device, &status);
  check(status, "asking for the work-group size of ", name);
  const cl_ulong bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device, &status);
  check(status, "asking for the local memory of ", name);
  return {kernel, static_cast<int64_t>(items), static_cast<int64_t>(bytes)};
}

// The device behind a queue, and all that has been built for it.
class Session {
 public:
  explicit Session(const cl::CommandQueue& queue)
      : queue_(queue),
        context_(queue.getInfo<CL_QUEUE_CONTEXT>()),
        device_(queue.getInfo<CL_QUEUE_DEVICE>()),
        facts_(inspect(device_)),
        binaries_(wants_binary_cache(device_)) {}

  const cl::Context& context() const { return context_; }
  const Device& facts() const { return facts_; }

  const BuiltKernel& kernel(const Program& program, const std::string& name) {
    std::string options = "-cl-std=CL1.2 -DGPU=" + std::to_string(int{facts_.gpu}) +
                          " -DNVIDIA=" + std::to_string(facts_.compute_capability);
    if (facts_.oclgrind) options += " -DOCLGRIND";
    for (const Define& define : program.defines) {
      options += " -D" + define.name + "=" + std::to_string(define.value);
    }
    Built& built = programs_[program.file + " " + options + directives_of(program)];
    if (built.program() == nullptr) built.program = build(program, options);
    BuiltKernel& kernel = built.kernels[name];
    if (kernel.kernel() == nullptr) kernel = create_kernel(built.program, name, device_);
    return kernel;
  }

 private:
  struct Built {
    cl::Program program;
    std::map<std::string, BuiltKernel> kernels;
  };

  cl::Program build(const Program& wanted, const std::string& options) const {
    const std::string& file = wanted.file;
    const std::string text = program_text(file);
    const std::string key =
        facts_.name + device_.getInfo<CL_DRIVER_VERSION>() + options + directives_of(wanted) + text;
    cl_int status = CL_SUCCESS;
    if (const std::vector<unsigned char> binary = binaries_.load(key); !binary.empty()) {
      cl::Program cached(context_, {device_}, {binary}, nullptr, &status);
      if (status == CL_SUCCESS && cached.build(device_, options.c_str()) == CL_SUCCESS) {
        return cached;
      }
    }
    cl::Program program(context_, text, false, &status);
    check(status, "reading opencl/", file);
    if (program.build(device_, options.c_str()) != CL_SUCCESS) {
      throw std::runtime_error("opencl/" + file + " does not build with " + options + ":\n" +
                               program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    if (wanted.hopper) program = for_hopper(program, wanted, options);
    if (binaries_.enabled()) {
      const auto binaries = program.getInfo<CL_PROGRAM_BINARIES>();
      if (binaries.size() == 1) binaries_.save(key, binaries.front());
    }
    return program;
  }

  // NVIDIA's binaries are PTX text, which the driver assembles for the target that it names.
  cl::Program for_hopper(const cl::Program& portable, const Program& wanted,
                         const std::string& options) const {
    const std::vector<unsigned char> binary = portable.getInfo<CL_PROGRAM_BINARIES>().at(0);
    const std::string ptx = retargeted({binary.begin(), binary.end()}, wanted);
    cl_int status = CL_SUCCESS;
    cl::Program program(context_, {device_}, {{ptx.begin(), ptx.end()}}, nullptr, &status);
    check(status, "loading PTX for sm_90a");
    if (program.build(device_, options.c_str()) != CL_SUCCESS) {
      throw std::runtime_error("PTX for sm_90a does not build with " + options + ":\n" +
                               program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    return program;
  }

  cl::CommandQueue queue_;  // held, so that no later queue can have its address
  cl::Context context_;
  cl::Device device_;
  Device facts_;
  BinaryCache binaries_;
  std::map<std::string, Built> programs_;
};

Session& session_of(const Call& call) {
  // Never destroyed: at exit the driver may be gone first.
  static auto& sessions = *new std::map<cl_command_queue, Session>;
  auto found = sessions.find(queue_of(call));
  if (found == sessions.end()) {
    found = sessions.try_emplace(queue_of(call), cl::CommandQueue(queue_of(call), true)).first;
  }
  return found->second;
}

}  // namespace

const Device& device_of(const Call& call) { return session_of(call).facts(); }

Buffer::Buffer(const Call& call, size_t bytes, const void* contents) {
  const int64_t largest = device_of(call).limits.buffer_bytes;
  const auto decline = [&] {
    throw plugin::Unsupported("the device has no room for a workspace of " + std::to_string(bytes) +
                              " bytes; its largest buffer has " + std::to_string(largest));
  };
  if (std::cmp_greater(bytes, largest)) decline();
  // Oclgrind keeps its record of a freed buffer for the next one in that slot, with the old size,
  // and then finds written values uninitialised. A write from the host renews the record. As these
  // bytes are NaNs, a read of a value that no kernel wrote still shows in the result.
  std::vector<unsigned char> poison;
  if (contents == nullptr && device_of(call).oclgrind) {
    poison.assign(bytes, 0xff);
    contents = poison.data();
  }
  const bool filled = contents != nullptr && bytes > 0;
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(
      session_of(call).context()(), CL_MEM_READ_WRITE | (filled ? CL_MEM_COPY_HOST_PTR : 0),
      std::max<size_t>(bytes, 1), filled ? const_cast<void*>(contents) : nullptr, &status);
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) decline();
  check(status, "allocating a buffer of this many bytes: ", std::to_string(bytes));
  memory_.reset(memory, release);
  if (size_t* workspace = call.raw().workspace_bytes) *workspace += bytes;
}

std::shared_ptr<void> hold(Address address) {
  check(clRetainMemObject(static_cast<cl_mem>(address.memory)), "retaining a buffer");
  return {address.memory, release};
}

void read(const Call& call, Address from, void* to, size_t bytes) {
  if (bytes == 0) return;
  check(clEnqueueReadBuffer(queue_of(call), static_cast<cl_mem>(from.memory), CL_TRUE, from.offset,
                            bytes, to, 0, nullptr, nullptr),
        "reading a buffer");
}

Kernel::Kernel(const Call& call, const Program& program, const std::string& name, Group group)
    : name_(name), group_items_(group.items) {
  const BuiltKernel& built = session_of(call).kernel(program, name);
  kernel_ = built.kernel();
  const Limits& device = device_of(call).limits;
  int64_t most_items = device.group_items;
  // NVIDIA's driver reports 256 for kernels that can have more.
  if (!program.hopper) most_items = std::min(most_items, built.most_items);
  if (group.items > most_items) {
    throw Misfit(name + " needs work-groups of " + std::to_string(group.items) +
                     ", but the device allows it " + std::to_string(most_items),
                 most_items, /*excess_bytes=*/0);
  }
  const int64_t local_bytes = built.own_local_bytes + group.local_argument_bytes;
  if (local_bytes > device.local_bytes && !program.has_ptx_memory) {
    throw Misfit(name + " needs " + std::to_string(local_bytes) +
                     " bytes of local memory, but the device has " +
                     std::to_string(device.local_bytes),
                 most_items, local_bytes - device.local_bytes);
  }
}

void Kernel::bind(unsigned& index, const Address& address) const {
  bind_bytes(index, sizeof(cl_mem), &address.memory);
  bind(index, address.offset);
}

void Kernel::bind(unsigned& index, const Buffer& buffer) const {
  void* const memory = buffer.handle();
  bind_bytes(index, sizeof(cl_mem), &memory);
}

void Kernel::bind_bytes(unsigned& index, size_t size, const void* value) const {
  const cl_int status = clSetKernelArg(static_cast<cl_kernel>(kernel_), index, size, value);
  if (status != CL_SUCCESS) check(status, "argument " + std::to_string(index) + " of ", name_);
  ++index;
}

void Kernel::enqueue(const Call& call, const Grid& grid) const {
  if (grid.groups <= 0 || grid.layers <= 0) return;
  const std::array<size_t, 3> local = {static_cast<size_t>(group_items_), 1, 1};
  const std::array<size_t, 3> global = {static_cast<size_t>(grid.groups * group_items_),
                                        static_cast<size_t>(grid.layers), 1};
  check(clEnqueueNDRangeKernel(queue_of(call), static_cast<cl_kernel>(kernel_), 3, nullptr,
                               global.data(), local.data(), 0, nullptr, nullptr),
        "launching ", name_);
}

}  // namespace assay::opencl
