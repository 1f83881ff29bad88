#include "framework/worker/targets/cuda_api.h"

#include <dlfcn.h>

#include <string>

#include "framework/worker/faults.h"
#include "framework/worker/stop.h"

namespace assay::worker::cuda {
namespace {

void* driver() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  return library;
}

// The driver tells of these at some later call, and gives no address.
const char* kernel_fault(Status status) {
  constexpr Status illegal_address = 700;
  constexpr Status assertion = 710;
  constexpr Status misaligned_address = 716;
  constexpr Status first_fault = 714;
  constexpr Status last_fault = 719;
  if (status == illegal_address) {
    return "read or wrote unmapped device memory, such as lies beyond a tensor's ends";
  }
  if (status == misaligned_address) return "used a misaligned address on the device";
  if (status == assertion) return "an assertion failed on the device";
  return status >= first_fault && status <= last_fault ? "faulted on the device" : nullptr;
}

}  // namespace

bool open_driver() { return driver() != nullptr; }

void require_driver() {
  if (!open_driver()) fail("there is no CUDA device: NVIDIA's driver, libcuda.so.1, is missing");
}

void* find_function(const char* name) {
  require_driver();
  void* const address = dlsym(driver(), name);
  if (address == nullptr) fail(std::string("the CUDA driver is too old: it lacks ") + name);
  return address;
}

void stop_for(Status status, std::string_view function) {
  if (status == out_of_memory) decline("the device has no room for the case");
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name.attempt(status, &name) != success) name = "an unknown CUDA error";
  if (const char* const fault = kernel_fault(status)) {
    crash(std::string(fault) + ": " + name + " in " + current_stage() + "; --sanitize says where");
  }
  if (error_text.attempt(status, &text) != success) text = "no description";
  crash(std::string(function) + " gave " + name + " (" + text + ")");
}

}  // namespace assay::worker::cuda
