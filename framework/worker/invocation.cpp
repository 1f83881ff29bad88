#include "framework/worker/invocation.h"

#include <string>
#include <utility>

#include "framework/support/stopwatch.h"
#include "framework/worker/faults.h"
#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// An empty list still gets an address, which a kernel may hand to memcpy.
template <typename T>
const T* address_of(const std::vector<T>& list) {
  static const T none{};
  return list.empty() ? &none : list.data();
}

AssayTensor without_data(const Layout& layout) {
  const protocol::TensorSpec& spec = layout.spec();
  return {.data = nullptr,
          .offset = 0,
          .dtype = static_cast<AssayDType>(spec.dtype),
          .rank = static_cast<int32_t>(spec.shape.size()),
          .shape = address_of(spec.shape),
          .strides = address_of(layout.strides()),
          .scale_count = static_cast<int32_t>(spec.scales.size()),
          .scale_axis = spec.scale_axis,
          .scales = address_of(spec.scales),
          .zero_points = address_of(spec.zero_points),
          .constant = spec.constant};
}

template <typename T>
std::vector<const T*> pointers_to(const std::vector<T>& items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const T& item : items) pointers.push_back(&item);
  return pointers;
}

template <typename Function>
const void* code_of(Function* function) {
  return reinterpret_cast<const void*>(function);
}

void require_no_trespass(const char* step, const KernelReturn& returned) {
  if (!returned.trespass.empty()) fail(step + (" " + returned.trespass));
}

}  // namespace

Invocation::Invocation(const KernelContext& context, const protocol::CallSpec& spec,
                       std::span<const Layout> layouts)
    : kernel_(context.kernel),
      target_(context.target),
      target_traits_(context.target_traits),
      interpreter_(context.interpreter),
      layouts_(layouts),
      run_checked_(kernel_.run),
      tuning_(spec.tuning) {
  if (interpreter_ != nullptr && kernel_.store == nullptr) {
    run_checked_ = interpreter_->run_checked;
    collect_ = interpreter_->collect;
  }
  for (const Layout& layout : layouts) tensors_.push_back(without_data(layout));
  for (const protocol::ParamSpec& param : spec.params) {
    params_.push_back({param.name.c_str(), static_cast<int32_t>(param.reals.size()),
                       address_of(param.integers), address_of(param.reals), param.word.c_str()});
  }
  for (auto next = static_cast<int32_t>(tuning_.size()); next < kernel_.tunable_count; ++next) {
    tuning_.push_back(kernel_.tunables[next].values[0]);
  }
  tensor_pointers_ = pointers_to(tensors_);
  param_pointers_ = pointers_to(params_);
  message_[0] = '\0';
  call_ = {.op = kernel_.op,
           .input_count = static_cast<int32_t>(spec.inputs.size()),
           .output_count = static_cast<int32_t>(spec.outputs.size()),
           .param_count = static_cast<int32_t>(params_.size()),
           .threads = spec.threads,
           .inputs = tensor_pointers_.data(),
           .outputs = tensor_pointers_.data() + spec.inputs.size(),
           .params = param_pointers_.data(),
           .queue = target_.queue(),
           .message = message_,
           .message_size = sizeof message_,
           .tuning = address_of(tuning_),
           .workspace_bytes = &workspace_bytes_};
}

Invocation::~Invocation() { call_release(); }

void Invocation::release() { require_no_trespass("release", call_release()); }

KernelReturn Invocation::call_release() {
  if (!std::exchange(prepared_, false) || kernel_.release == nullptr) return {};
  const char* const interrupted_stage = current_stage();
  enter_stage("release");
  KernelReturn returned = call_watched({code_of(kernel_.release), state_}, kernel_.target);
  enter_stage(interrupted_stage);
  return returned;
}

void Invocation::prepare() {
  enter_stage("prepare");
  const KernelReturn returned =
      call_watched({code_of(kernel_.prepare), &kernel_, &call_, &state_}, kernel_.target);
  prepared_ = returned.status == ASSAY_OK;
  wait();
  if (!prepared_ && returned.status != ASSAY_UNSUPPORTED) fail_step("prepare", returned.status);
  require_no_trespass("prepare", returned);
  if (!prepared_) decline(message());
}

void Invocation::ask() {
  if (interpreter_ != nullptr) step("prepare", interpreter_->ask);
}

void Invocation::run() {
  step("run", run_checked_);
  if (collect_ == nullptr) return;
  wait();
  step("run", collect_);
}

void Invocation::run_on_busy_queue() {
  std::vector<QueuedTensor> queued;
  for (int slot = 0; slot < std::ssize(tensors_); ++slot) {
    const AssayTensor& tensor = tensors_[slot];
    if (tensor.constant) continue;
    queued.push_back({.data = tensor.data,
                      .bytes = layouts_[slot].extent(),
                      .is_output = slot >= call_.input_count});
  }
  target_.run_on_busy_queue(queued, [this] {
    load();
    step("run", run_checked_);
    step("run", collect_);
    store();
  });
}

protocol::Sample Invocation::measure(const SampleRequest& request) {
  if (interpreter_ != nullptr) step("run", interpreter_->bind);
  enter_stage("run");
  const Step collect = std::exchange(collect_, nullptr);
  protocol::Sample sample = target_.measure(*this, request);
  collect_ = collect;
  step("run", collect_);
  if (interpreter_ == nullptr) {
    sample.python_ns = 0;
  } else if (!target_traits_.uses_device) {
    sample.python_ns = empty_call_ns();
  }
  return sample;
}

double Invocation::empty_call_ns() {
  constexpr int calls = 16;
  call_bare(interpreter_->call_nothing);
  const Stopwatch stopwatch;
  for (int call = 0; call < calls; ++call) call_bare(interpreter_->call_nothing);
  return stopwatch.nanoseconds() / calls;
}

void Invocation::step(const char* name, Step function) {
  if (function == nullptr) return;
  enter_stage(name);
  message_[0] = '\0';
  const KernelReturn returned = call_watched({code_of(function), state_, &call_}, kernel_.target);
  if (returned.status == ASSAY_OK && returned.trespass.empty()) return;
  if (returned.status != ASSAY_OK) fail_step(name, returned.status);
  wait();
  require_no_trespass(name, returned);
}

double Invocation::timed_step(const char* name, Step function) {
  if (function == nullptr) return 0;
  const Stopwatch stopwatch;
  step(name, function);
  wait();
  return stopwatch.nanoseconds();
}

void Invocation::fail_step(const char* name, AssayStatus status) {
  wait();  // a fault on the device may be the cause, and then costs the worker
  if (status == ASSAY_UNSUPPORTED && interpreter_ != nullptr) decline(message());
  std::string text = name;
  if (status == ASSAY_ERROR) {
    text += " failed";
  } else if (status == ASSAY_UNSUPPORTED) {
    text += " declined the case, which only prepare may do";
  } else {
    text += " returned " + std::to_string(status) + ", which is no AssayStatus";
  }
  fail(*message() == '\0' ? text : text + ": " + message());
}

const char* Invocation::message() {
  message_[sizeof message_ - 1] = '\0';
  return message_;
}

}  // namespace assay::worker
