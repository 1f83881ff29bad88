// The part of CUDA's driver API that the worker uses. It is declared here and opened at run time,
// so that nothing of CUDA is needed to build the worker, or to start it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace assay::worker::cuda {

using Status = int;
using Device = int;
using Address = uint64_t;
using Allocation = uint64_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Kernel = struct OpaqueKernel*;

inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;

enum class Attribute : int {
  l2_cache_bytes = 38,
  capability_major = 75,
  capability_minor = 76,
  has_virtual_memory = 102,
};

struct Location {
  int on_a_device = 1;
  Device device = 0;
};

struct AllocationProperties {
  int pinned = 1;
  int handle_types = 0;
  Location location = {};
  void* windows_only = nullptr;
  uint64_t flags = 0;
};

struct Access {
  Location location = {};
  int read_and_write = 3;
};

bool open_driver();
// Fails, naming the driver, if there is none.
void require_driver();
void* find_function(const char* name);

// Found when it is first called, so that an older driver lacks only what it is not asked for.
template <typename... Arguments>
class Function {
 public:
  constexpr explicit Function(const char* name) : name_(name) {}

  // For a call that may fail, or is made while tidying up.
  Status attempt(Arguments... arguments) const {
    if (address_ == nullptr) address_ = find_function(name_);
    return reinterpret_cast<Status (*)(Arguments...)>(address_)(arguments...);
  }
  // After an error the context is often lost for good, so the worker is replaced.
  void operator()(Arguments... arguments) const;

 private:
  const char* name_;
  mutable void* address_ = nullptr;
};

// Declines the case for want of memory, and otherwise ends the worker.
[[noreturn]] void stop_for(Status status, std::string_view function);

template <typename... Arguments>
void Function<Arguments...>::operator()(Arguments... arguments) const {
  if (const Status status = attempt(arguments...)) stop_for(status, name_);
}

inline const Function<unsigned> initialize("cuInit");
inline const Function<int*> driver_version("cuDriverGetVersion");
inline const Function<Status, const char**> error_name("cuGetErrorName");
inline const Function<Status, const char**> error_text("cuGetErrorString");

inline const Function<int*> device_count("cuDeviceGetCount");
inline const Function<Device*, int> device_numbered("cuDeviceGet");
inline const Function<char*, int, Device> device_name("cuDeviceGetName");
inline const Function<int*, Attribute, Device> device_attribute("cuDeviceGetAttribute");

inline const Function<Context*, Device> retain_primary_context("cuDevicePrimaryCtxRetain");
inline const Function<Context> set_context("cuCtxSetCurrent");
inline const Function<> wait_for_context("cuCtxSynchronize");
inline const Function<Stream*, unsigned> create_stream("cuStreamCreate");
inline const Function<Stream, void (*)(void*), void*> enqueue_host_call("cuLaunchHostFunc");

inline const Function<Event*, unsigned> create_event("cuEventCreate");
inline const Function<Event, Stream> record_event("cuEventRecord");
inline const Function<float*, Event, Event> milliseconds_between("cuEventElapsedTime");

inline const Function<Address*, size_t> allocate("cuMemAlloc_v2");
inline const Function<Address> deallocate("cuMemFree_v2");
inline const Function<Address, const void*, size_t, Stream> upload("cuMemcpyHtoDAsync_v2");
inline const Function<void*, Address, size_t, Stream> download("cuMemcpyDtoHAsync_v2");
inline const Function<Address, Address, size_t, Stream> copy("cuMemcpyDtoDAsync_v2");
inline const Function<Address, unsigned char, size_t, Stream> fill_bytes("cuMemsetD8Async");

inline const Function<Module*, const void*> load_module("cuModuleLoadData");
inline const Function<Kernel*, Module, const char*> find_kernel("cuModuleGetFunction");
// The sizes of the grid and of a block, and the bytes of shared memory, come after the kernel.
inline const Function<Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      Stream, void**, void**>
    launch("cuLaunchKernel");

inline const Function<size_t*, const AllocationProperties*, int> page_size(
    "cuMemGetAllocationGranularity");
inline const Function<Address*, size_t, size_t, Address, uint64_t> reserve("cuMemAddressReserve");
inline const Function<Address, size_t> unreserve("cuMemAddressFree");
inline const Function<Allocation*, size_t, const AllocationProperties*, uint64_t> create_pages(
    "cuMemCreate");
inline const Function<Allocation> release_pages("cuMemRelease");
inline const Function<Address, size_t, size_t, Allocation, uint64_t> map("cuMemMap");
inline const Function<Address, size_t> unmap("cuMemUnmap");
inline const Function<Address, size_t, const Access*, size_t> set_access("cuMemSetAccess");

}  // namespace assay::worker::cuda
