#pragma once

#include <assay/plugin.h>

#include <cstddef>
#include <span>
#include <vector>

#include "framework/protocol/messages.h"
#include "framework/worker/caller_state.h"
#include "framework/worker/kernel_context.h"

namespace assay::worker {

// A kernel and its AssayCall, from prepare to release. A step that does not succeed throws Stop.
class Invocation {
 public:
  // `layouts` are those of the inputs and then the outputs, an order that tensor() follows.
  Invocation(const KernelContext& context, const protocol::CallSpec& spec,
             std::span<const Layout> layouts);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  ~Invocation();

  AssayTensor& tensor(size_t index) { return tensors_[index]; }
  size_t workspace_bytes() const { return workspace_bytes_; }

  void prepare();
  // In place of any run: declines what a Python function would, as far as that shows without data.
  void ask();
  void load() { step("load", kernel_.load); }
  void run();
  void store() { step("store", kernel_.store); }
  // All three, as Run::on_busy_queue has it.
  void run_on_busy_queue();
  // The destructor does this too, but cannot tell what went wrong in it.
  void release();
  // These also wait, and give the nanoseconds that it all took: 0 if the kernel has no such step.
  double timed_load() { return timed_step("load", kernel_.load); }
  double timed_store() { return timed_step("store", kernel_.store); }
  // As run, with nothing else in the way of a clock or a counter.
  void run_bare() {
    call_bare(kernel_.run);
    if (collect_ != nullptr) call_bare(collect_);
  }
  // As run_bare, with `caller(run, state, call)` making the call.
  template <typename Caller>
  void run_through(Caller caller) {
    if (const AssayStatus status = caller(kernel_.run, state_, &call_)) fail_step("run", status);
  }
  // One sample on the target's clock, which sees nothing but the runs.
  protocol::Sample measure(const SampleRequest& request);
  // Waits for what the steps have enqueued.
  void wait() const { target_.wait(); }

 private:
  KernelReturn call_release();
  void call_bare(Step function) {
    if (const AssayStatus status = function(state_, &call_)) fail_step("run", status);
  }
  void step(const char* name, Step function);
  double timed_step(const char* name, Step function);
  double empty_call_ns();
  [[noreturn]] void fail_step(const char* name, AssayStatus status);
  const char* message();

  const AssayKernel& kernel_;
  const Target& target_;
  const TargetTraits& target_traits_;
  const InterpreterSteps* interpreter_;
  std::span<const Layout> layouts_;
  Step run_checked_;
  Step collect_ = nullptr;  // what must follow a run, unless `store` does that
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
