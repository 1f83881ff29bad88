// What a kernel's host side needs from OpenCL: facts about the device, buffers, and launches.
#pragma once

#include <array>
#include <assay/plugin.hpp>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "opencl/runtime/limits.h"

namespace assay::opencl {

using plugin::Call;
using plugin::require;
using plugin::Tensor;

struct Device {
  std::string name;
  // Picks the GPU form of each kernel. Oclgrind counts, since that is the form that can race.
  // ASSAY_OPENCL_FORM=gpu or cpu overrides it, so that any device can test both.
  bool gpu = false;
  bool oclgrind = false;
  bool nvidia = false;
  int compute_capability = 0;  // NVIDIA's, as 90 for 9.0
  int driver_release = 0;      // NVIDIA's, as 580
  int64_t compute_units = 0;
  int64_t float_lanes = 0;  // of a vector register
  Limits limits;            // plans go by limits_of(), which may be tighter
};

const Device& device_of(const Call& call);

// Device memory of a kernel's own. Copies share it. It counts towards the reported workspace.
// One that the device has no room for declines the case.
class Buffer {
 public:
  Buffer() = default;  // reaches a kernel as a null pointer
  Buffer(const Call& call, size_t bytes, const void* contents = nullptr);
  template <typename T>
  Buffer(const Call& call, const std::vector<T>& contents)
      : Buffer(call, contents.size() * sizeof(T), contents.data()) {}

  void* handle() const { return memory_.get(); }

 private:
  std::shared_ptr<void> memory_;
};

// A place in device memory. It fills the two parameters that INPUT(x) or OUTPUT(x) declares.
struct Address {
  Address() = default;
  Address(const Tensor& tensor) : memory(tensor.raw().data), offset(tensor.offset()) {}
  Address(const Buffer& buffer, uint64_t bytes = 0) : memory(buffer.handle()), offset(bytes) {}

  void* memory = nullptr;
  uint64_t offset = 0;
};

// While this lives, no other buffer can get the handle or the device memory of `address`.
std::shared_ptr<void> hold(Address address);

// Waits for the queue and copies from the device, as prepare may do with a constant tensor.
void read(const Call& call, Address from, void* to, size_t bytes);

// The size of a `local` pointer parameter.
struct LocalBytes {
  size_t bytes;
};

// The work-groups of a launch, in two dimensions. An empty grid launches nothing.
struct Grid {
  int64_t groups = 1;
  int64_t layers = 1;
};

// What each of a kernel's work-groups takes.
struct Group {
  int64_t items = 1;
  int64_t local_argument_bytes = 0;  // all of its LocalBytes together
};

constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return divide_up(value, step) * step; }

struct Define {
  std::string name;
  int64_t value;
};

// A .cl file, named from opencl/, with its macros. runtime/prelude.cl comes before it, and
// `#include "folder/name.cl"` brings in another file, once. Each distinct Program is one build.
struct Program {
  std::string file;
  std::vector<Define> defines = {};
  bool hopper = false;  // retargets the PTX to sm_90a, and switches on its HOPPER_ONLY lines
  // Its local memory is declared in PTX, and is for the assembler to judge: sm_90a has more than
  // the device reports.
  bool has_ptx_memory = false;
  // What a work-item of a `hopper` program starts with, as GROW_REGISTERS needs to know. At 0 the
  // assembler decides.
  int64_t registers = 0;
};

class Kernel {
 public:
  Kernel() = default;
  // Builds the program, unless it is cached. A build error throws, with the compiler's log.
  // Throws Misfit if the kernel cannot run in such groups.
  Kernel(const Call& call, const Program& program, const std::string& name, Group group);

  explicit operator bool() const { return kernel_ != nullptr; }
  int64_t group_items() const { return group_items_; }
  // Enough groups for this many work-items.
  Grid grid_for(int64_t items) const { return {divide_up(items, group_items_)}; }

  // Enqueues the kernel. A Tensor or an Address fills INPUT(x) or OUTPUT(x), and a Buffer one
  // global pointer. Anything else goes by value, so its type must match the parameter's in size:
  // int32_t for int, int64_t for long, std::array<int32_t, 4> for int4, or a plain struct.
  template <typename... Arguments>
  void operator()(const Call& call, const Grid& grid, const Arguments&... arguments) const {
    unsigned index = 0;
    (bind(index, arguments), ...);
    enqueue(call, grid);
  }

 private:
  void bind(unsigned& index, const Address& address) const;
  void bind(unsigned& index, const Tensor& tensor) const { bind(index, Address(tensor)); }
  void bind(unsigned& index, const Buffer& buffer) const;
  void bind(unsigned& index, LocalBytes local) const { bind_bytes(index, local.bytes, nullptr); }
  void bind(unsigned& index, bool flag) const { bind(index, int32_t{flag}); }
  template <typename T>
  void bind(unsigned& index, const T& value) const {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, double>);
    bind_bytes(index, sizeof value, &value);
  }
  void bind_bytes(unsigned& index, size_t size, const void* value) const;
  void enqueue(const Call& call, const Grid& grid) const;

  std::string name_;
  void* kernel_ = nullptr;  // a cl_kernel, which the program cache owns
  int64_t group_items_ = 1;
};

}  // namespace assay::opencl
