#include "framework/worker/server.h"

#include <string>

#include "framework/worker/checked_job.h"
#include "framework/worker/counters.h"
#include "framework/worker/faults.h"
#include "framework/worker/plugin_loader.h"
#include "framework/worker/stop.h"
#include "framework/worker/tracing/line_counts.h"

namespace assay::worker {

using protocol::Kind;

namespace {

const TargetType& enter_driver(const std::string& target) {
  const TargetType* const type = target_type_named(target);
  if (type == nullptr || !type->traits.uses_device) {
    throw protocol::Garbage("a request for the devices of a target that has none");
  }
  enter_stage(type->driver_stage);
  return *type;
}

// A device that is the worker's own processor is another device on other classes of cores.
protocol::Devices devices_of(const TargetType& type) {
  protocol::Devices reply{type.list_devices()};
  for (protocol::Device& device : reply.devices) {
    if (device.kind != "cpu" || !own_processor().has_other_classes) continue;
    device.classless_name = std::exchange(device.name, own_processor().with_cores(device.name));
  }
  return reply;
}

}  // namespace

Server::Server(protocol::Channel& channel, Interpreter* interpreter)
    : channel_(channel), interpreter_(interpreter) {
  for (const TargetType& type : target_types()) {
    if (!type.traits.uses_device) targets_.try_emplace(&type, type.open(0));
  }
}

protocol::Completion Server::serve() {
  const protocol::Frame frame = channel_.next_frame();
  const auto escaped = [](const std::string& what) {
    return protocol::Completion{
        .ending = protocol::Ending::crashed,
        .message = "uncaught exception in " + std::string(current_stage()) + what,
        .needs_replacing = true};
  };
  protocol::Completion completion;
  bool replied = false;
  try {
    replied = answer(frame);
  } catch (const Stop& stop) {
    completion = stop.completion;
    // A copy from an arena may still be under way.
    if (!completion.needs_replacing) {
      for (const auto& [type, open] : targets_) open.target->drain();
    }
  } catch (const protocol::Closed&) {
    throw;
  } catch (const protocol::Garbage&) {
    throw;
  } catch (const std::exception& error) {
    completion = escaped(std::string(": ") + error.what());
  }
  const bool tidies_up = !replied && !completion.needs_replacing;
  if (tidies_up) timed_.reset();
  save_line_counts();
  if (!replied) channel_.send(completion);
  if (tracer_.is_tracing() && !completion.needs_replacing) channel_.send(tracer_.finish());
  channel_.flush();
  if (tidies_up) {
    for (auto& [type, open] : targets_) open.arenas.trim();
  }
  return completion;
}

bool Server::answer(protocol::Frame frame) {
  switch (frame.kind) {
    case Kind::load_plugin:
      channel_.send(load(channel_.read<protocol::LoadPlugin>(frame)));
      return true;
    case Kind::list_devices: {
      const auto request = channel_.read<protocol::ListDevices>(frame);
      channel_.send(devices_of(enter_driver(request.target)));
      return true;
    }
    case Kind::open_device: {
      const auto request = channel_.read<protocol::OpenDevice>(frame);
      const TargetType& type = enter_driver(request.target);
      // It is open already in a worker that another plugin has handed on.
      if (!targets_.contains(&type)) targets_.try_emplace(&type, type.open(request.index));
      return false;
    }
    case Kind::run_checked: {
      const auto job = channel_.read<protocol::RunChecked>(frame);
      if (job.traced) tracer_.start();
      run_checked(context_for(job.call), job);
      return false;
    }
    case Kind::give_pools:
      take_pools(channel_.read<protocol::GivePools>(frame));
      return false;
    case Kind::start_timing: {
      const auto request = channel_.read<protocol::StartTiming>(frame);
      channel_.send(start_timing(request).started());
      return true;
    }
    case Kind::take_samples:
      channel_.send(timed().take(channel_.read<protocol::TakeSamples>(frame)));
      return true;
    case Kind::pin:
      channel_.send(protocol::Pin{affinity_.pin(channel_.read<protocol::Pin>(frame).core)});
      return true;
    case Kind::finish_timing:
      channel_.read<protocol::FinishTiming>(frame);
      timed().finish();
      return false;
    default:
      throw protocol::Garbage("an unknown request");
  }
}

protocol::Plugin Server::load(const protocol::LoadPlugin& request) {
  plugin_ = &load_plugin(request, interpreter_);
  std::fegetenv(&float_settings_);
  // It searches every library, and those of a Python package can have gigabytes.
  if (interpreter_ == nullptr) guard_line_counts();
  protocol::Plugin description = describe_plugin(*plugin_);
  if (interpreter_ != nullptr) interpreter_->complete(description);
  return description;
}

void Server::take_pools(const protocol::GivePools& request) {
  timed_.reset();
  pools_.clear();
  enter_stage("the worker");
  const Target& host = *targets_.at(target_type_named("host")).target;
  pools_ = read_pools(request, host, channel_);
}

TimedSession& Server::start_timing(const protocol::StartTiming& request) {
  const KernelContext context = context_for(request.call);
  // Before prepare, where a library may choose its code by the core that it finds itself on.
  affinity_.fit(context.target_traits.uses_device ? SIZE_MAX : request.call.threads);
  const bool times_own_code = !context.target_traits.uses_device && !has_instruction_counter();
  if (times_own_code) make_code_private(std::exchange(libraries_seen_, count_loaded_libraries()));
  return timed_.emplace(context, request, pools_);
}

TimedSession& Server::timed() {
  if (!timed_) throw protocol::Garbage("a request for a timing that has not started");
  return *timed_;
}

KernelContext Server::context_for(const protocol::CallSpec& call) {
  if (plugin_ == nullptr || call.kernel >= plugin_->kernel_count) {
    throw protocol::Garbage("a request for a kernel that is not loaded");
  }
  const AssayKernel& kernel = *plugin_->kernels[call.kernel];
  const TargetType* const type = target_type_of(kernel);
  const auto open = targets_.find(type);
  if (open == targets_.end()) throw protocol::Garbage("a request for a device that is not open");
  timed_.reset();
  // A kernel that leaves the rounding mode or flush-to-zero changed must not sway the next one.
  std::fesetenv(&float_settings_);
  enter_stage("the worker");
  return {.kernel = kernel,
          .target = *open->second.target,
          .target_traits = type->traits,
          .arenas = open->second.arenas,
          .channel = channel_,
          .interpreter = interpreter_ == nullptr ? nullptr : &interpreter_->steps()};
}

}  // namespace assay::worker
