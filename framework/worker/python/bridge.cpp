#include "framework/worker/python/bridge.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "framework/worker/entry.h"
#include "framework/worker/python/call_json.h"
#include "framework/worker/python/crash_site.h"
#include "framework/worker/stop.h"
#include "framework/worker/target_table.h"
#include "framework/worker/tracing/interpreted_code.h"

namespace assay::worker {
namespace {

// Python calls in with no context, and a process has one interpreter.
const AssayPythonCallbacks* python = nullptr;
std::string last_message;
std::vector<KernelInfo> functions;
std::vector<uint64_t> bound_addresses;
protocol::Trace trace;

AssayStatus with_message(AssayStatus status, const AssayCall& call) {
  if (status != ASSAY_OK)
    std::snprintf(call.message, call.message_size, "%s", last_message.c_str());
  return status;
}

// Says whether any has changed.
bool note_addresses(const AssayCall& call) {
  bool has_changed = false;
  for (int slot = 0; slot < std::ssize(bound_addresses); ++slot) {
    const AssayTensor* const tensor =
        slot < call.input_count ? call.inputs[slot] : call.outputs[slot - call.input_count];
    const auto address = reinterpret_cast<uintptr_t>(tensor->data);
    if (std::exchange(bound_addresses[slot], address) != address) has_changed = true;
  }
  return has_changed;
}

AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** /*state*/) {
  bound_addresses.assign(call->input_count + call->output_count, 0);
  note_addresses(*call);
  const auto number = static_cast<const KernelInfo*>(self->context) - functions.data();
  const std::string json = call_json(*self, *call);
  return with_message(python->prepare(number, json.c_str(), bound_addresses.data(), call->queue),
                      *call);
}

AssayStatus bind(void* /*state*/, const AssayCall* call) {
  if (!note_addresses(*call)) return ASSAY_OK;
  return with_message(python->bind(bound_addresses.data()), *call);
}

using Callback = AssayStatus (*AssayPythonCallbacks::*)();

template <Callback callback>
AssayStatus step(void* /*state*/, const AssayCall* call) {
  return with_message((python->*callback)(), *call);
}

template <Callback callback>
AssayStatus bound_step(void* state, const AssayCall* call) {
  if (const AssayStatus status = bind(state, call)) return status;
  return step<callback>(state, call);
}

AssayKernel kernel_for(const KernelInfo& function, const std::vector<AssayTunable>& tunables) {
  AssayKernel kernel{
      .name = function.name.c_str(),
      .op = function.op.c_str(),
      .target = static_cast<AssayTarget>(target_type_named(function.target.name)->id),
      .traits = function.traits,
      .overread_bytes = function.overread_bytes,
      .slack = function.slack,
      .context = &function,
      .prepare = prepare,
      .run = bound_step<&AssayPythonCallbacks::run>,
      .release = [](void*) { python->release(); },
      .alignment = function.alignment,
      .tunable_count = static_cast<int32_t>(tunables.size()),
      .tunables = tunables.data(),
      .contract = function.contract.c_str(),
      .more_dtypes = function.dtypes};
  if (function.own_layout) {
    kernel.load = bound_step<&AssayPythonCallbacks::load>;
    kernel.store = bound_step<&AssayPythonCallbacks::collect>;
  }
  return kernel;
}

void start_tracing() { python->start_tracing(); }

protocol::Trace finish_tracing() {
  python->finish_tracing();
  return std::exchange(trace, {});
}

class Python : public Interpreter {
 public:
  const AssayPlugin& load(const protocol::LoadPlugin& request) override {
    // A worker may be handed from one plugin to the next.
    functions.clear();
    tunables_.clear();
    kernels_.clear();
    pointers_.clear();
    const protocol::File& file = request.plugin;
    const char* const source = file.sent ? file.contents.data() : nullptr;
    if (python->import_plugin(file.path.c_str(), source, file.contents.size(),
                              request.catalogue.c_str()) != ASSAY_OK) {
      fail(last_message);
    }
    for (const KernelInfo& function : functions) {
      std::vector<AssayTunable>& tunables = tunables_.emplace_back();
      for (const auto& [name, values] : function.tunables) {
        tunables.push_back({name.c_str(), static_cast<int32_t>(values.size()), values.data()});
      }
      kernels_.push_back(kernel_for(function, tunables));
    }
    for (const AssayKernel& kernel : kernels_) pointers_.push_back(&kernel);
    name_ = std::filesystem::path(file.path).stem();
    return plugin_ = {ASSAY_ABI_VERSION, name_.c_str(), pointers_.size(), pointers_.data()};
  }

  void complete(protocol::Plugin& description) const override {
    for (size_t i = 0; i < functions.size(); ++i) {
      KernelInfo& kernel = description.kernels[i];
      kernel.target.compiles_at_run_time = true;  // as Triton and Numba do
      kernel.is_python = true;
      kernel.unread_params = functions[i].unread_params;
      kernel.declines_other_outputs = functions[i].declines_other_outputs;
      kernel.ignores_threads = functions[i].ignores_threads;
    }
  }

  const InterpreterSteps& steps() const override {
    static constexpr InterpreterSteps steps{
        .ask = step<&AssayPythonCallbacks::ask>,
        .bind = bind,
        .run_checked = bound_step<&AssayPythonCallbacks::run_checked>,
        .collect = step<&AssayPythonCallbacks::collect>,
        .call_nothing = bound_step<&AssayPythonCallbacks::call_nothing>};
    return steps;
  }

 private:
  std::string name_;
  std::vector<std::vector<AssayTunable>> tunables_;
  std::vector<AssayKernel> kernels_;
  std::vector<const AssayKernel*> pointers_;
  AssayPlugin plugin_ = {};
};

}  // namespace
}  // namespace assay::worker

namespace worker = assay::worker;

int assay_python_serve(const AssayPythonCallbacks* callbacks, int count,
                       const char* const* arguments) {
  worker::python = callbacks;
  worker::trace_also({worker::start_tracing, worker::finish_tracing});
  worker::Python interpreter;
  return worker::run_worker({arguments, static_cast<size_t>(count)}, &interpreter);
}

void assay_python_say(const char* message) { worker::last_message = message; }

void assay_python_report_crash_sites(int signal, int descriptor) {
  worker::report_crash_sites(signal, descriptor);
}

void assay_python_add_kernel(const AssayPythonKernel* kernel) {
  worker::functions.push_back({.name = kernel->name,
                               .op = kernel->op,
                               .target = {.name = kernel->target},
                               .traits = kernel->traits,
                               .overread_bytes = kernel->overread_bytes,
                               .dtypes = kernel->dtypes,
                               .alignment = kernel->alignment,
                               .slack = kernel->slack,
                               .own_layout = kernel->own_layout,
                               .contract = kernel->contract,
                               .declines_other_outputs = kernel->declines_other_outputs,
                               .ignores_threads = kernel->ignores_threads});
}

void assay_python_add_tunable(const char* name, int count, const int64_t* values) {
  worker::functions.back().tunables.push_back({name, {values, values + count}});
}

void assay_python_add_unread_param(const char* name) {
  worker::functions.back().unread_params.emplace_back(name);
}

void assay_python_add_blocks(int count, const uint64_t* sites) {
  worker::trace.blocks.assign(sites, sites + count);
}

void assay_python_add_comparison(uint64_t site, double left, double right, bool right_is_constant,
                                 bool is_real, bool is_one_of_many) {
  worker::trace.comparisons.push_back(
      {site, left, right, right_is_constant, is_real, is_one_of_many});
}

void assay_python_add_tested_value(uint64_t site, int64_t value) {
  worker::trace.tested_values.push_back({site, value});
}
