// A stand-in for libcuda.so.1, on which the CUDA target can be tested without a GPU. Its device
// memory is the host's, a stream is a thread, and a kernel is a host function on that thread.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Done = std::shared_future<void>;

struct Stream {
  Done last;

  void enqueue(std::function<void()> work) {
    auto promise = std::make_shared<std::promise<void>>();
    const Done before = std::exchange(last, promise->get_future().share());
    std::thread([before, promise, work = std::move(work)] {
      if (before.valid()) before.wait();
      work();
      promise->set_value();
    }).detach();
  }
  void wait() const {
    if (last.valid()) last.wait();
  }
};

struct Event {
  Done reached;
  Clock::time_point time;
};

constexpr int illegal_address = 700;
std::atomic<int> lasting_error = 0;
std::list<Stream> streams;

template <typename Value>
int give(Value* result, Value value) {
  *result = value;
  return 0;
}

int enqueue(Stream* stream, std::function<void()> work) {
  stream->enqueue(std::move(work));
  return lasting_error;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// For a kernel to call before an access, which then costs the context and not the process.
bool fake_may_access(const void* address) {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  const bool is_mapped = write(ends[1], address, 1) == 1;
  for (const int end : ends) close(end);
  if (!is_mapped) lasting_error = illegal_address;
  return is_mapped;
}

int cuInit(unsigned) { return std::getenv("FAKE_NO_DEVICE") == nullptr ? 0 : 100; }
int cuDriverGetVersion(int* version) { return give(version, 12040); }
int cuGetErrorName(int, const char** name) { return give(name, +"CUDA_ERROR_ILLEGAL_ADDRESS"); }
int cuGetErrorString(int, const char** text) { return give(text, +"no device is detected"); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int number) { return give(device, number); }
int cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "Fake GPU", size);
  return 0;
}
int cuDeviceGetAttribute(int* value, int, int) {
  return give(value, std::getenv("FAKE_NO_MAPPING") == nullptr ? 1 : 0);
}

int cuDevicePrimaryCtxRetain(void**, int) { return 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuCtxSynchronize() {
  for (const Stream& stream : streams) stream.wait();
  return lasting_error;
}

int cuStreamCreate(Stream** stream, unsigned) { return give(stream, &streams.emplace_back()); }
int cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* argument) {
  return enqueue(stream, [=] { function(argument); });
}
int cuEventCreate(Event** event, unsigned) { return give(event, new Event); }
int cuEventRecord(Event* event, Stream* stream) {
  stream->enqueue([=] { event->time = Clock::now(); });
  return give(&event->reached, stream->last);
}
int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return enqueue(stream, [reached = event->reached] { reached.wait(); });
}
int cuEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
  return give(milliseconds,
              std::chrono::duration<float, std::milli>(stop->time - start->time).count());
}

int cuMemAlloc_v2(void** address, size_t size) {
  constexpr int out_of_memory = 2;
  if (std::getenv("FAKE_NO_ROOM") != nullptr) return out_of_memory;
  return posix_memalign(address, 256, size);
}
int cuMemFree_v2(void* address) {
  std::free(address);
  return 0;
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  return enqueue(stream, [=] { std::memcpy(to, from, size); });
}
int cuMemcpyHtoDAsync_v2(void* to, const char* from, size_t size, Stream* stream) {
  const std::vector<char> staged(from, from + size);
  return enqueue(stream, [=] { std::memcpy(to, staged.data(), size); });
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}
int cuMemsetD8Async(void* to, unsigned char byte, size_t size, Stream* stream) {
  return enqueue(stream, [=] { std::memset(to, byte, size); });
}

int cuMemGetAllocationGranularity(size_t* size, const void*, int) {
  return give<size_t>(size, 1 << 18);
}
int cuMemAddressReserve(void** address, size_t size, size_t, void*, uint64_t) {
  return give(address, mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
int cuMemAddressFree(void* address, size_t size) { return munmap(address, size); }
int cuMemCreate(uint64_t*, size_t, const void*, uint64_t) { return 0; }
int cuMemRelease(uint64_t) { return 0; }
int cuMemMap(void*, size_t, size_t, uint64_t, uint64_t) { return 0; }
int cuMemSetAccess(void* address, size_t size, const void*, size_t) {
  return mprotect(address, size, PROT_READ | PROT_WRITE);
}
int cuMemUnmap(void* address, size_t size) { return mprotect(address, size, PROT_NONE); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
