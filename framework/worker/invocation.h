#pragma once

#include <assay/plugin.h>

#include <cstddef>
#include <span>
#include <vector>

#include "framework/protocol/messages.h"
#include "framework/worker/caller_state.h"
#include "framework/worker/layout.h"
#include "framework/worker/target.h"

namespace assay::worker {

// A kernel and its AssayCall, from prepare to release. A step that does not succeed throws Stop.
class Invocation {
 public:
  // `layouts` are those of the inputs and then the outputs, an order that tensor() follows.
  Invocation(const AssayKernel& kernel, const protocol::CallSpec& spec,
             std::span<const Layout> layouts, const Target& target);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  ~Invocation();

  AssayTensor& tensor(size_t index) { return tensors_[index]; }
  size_t workspace_bytes() const { return workspace_bytes_; }

  void prepare();
  void load() { step("load", kernel_.load); }
  void run() { step("run", kernel_.run); }
  void store() { step("store", kernel_.store); }
  // The destructor does this too, but cannot tell what went wrong in it.
  void release();
  // These also wait, and give the nanoseconds that it all took: 0 if the kernel has no such step.
  double timed_load() { return timed_step("load", kernel_.load); }
  double timed_store() { return timed_step("store", kernel_.store); }
  // As run, with nothing else in the way of a clock or a counter.
  void run_bare() {
    if (const AssayStatus status = kernel_.run(state_, &call_)) fail_step("run", status);
  }
  // As run_bare, with `caller(run, state, call)` making the call.
  template <typename Caller>
  void run_through(Caller caller) {
    if (const AssayStatus status = caller(kernel_.run, state_, &call_)) fail_step("run", status);
  }
  // Waits for what the steps have enqueued.
  void wait() const { target_.wait(); }

 private:
  KernelReturn call_release();
  void step(const char* name, AssayStatus (*function)(void*, const AssayCall*));
  double timed_step(const char* name, AssayStatus (*function)(void*, const AssayCall*));
  [[noreturn]] void fail_step(const char* name, AssayStatus status);
  const char* message();

  const AssayKernel& kernel_;
  const Target& target_;
  std::vector<AssayTensor> tensors_;
  std::vector<const AssayTensor*> tensor_pointers_;
  std::vector<AssayParam> params_;
  std::vector<const AssayParam*> param_pointers_;
  std::vector<int64_t> tuning_;
  AssayCall call_;
  size_t workspace_bytes_ = 0;
  void* state_ = nullptr;
  bool prepared_ = false;
  char message_[16384];  // room for a compiler's log
};

}  // namespace assay::worker
