#include "framework/backend/backend_start.h"

#include <fmt/ranges.h>

#include <optional>
#include <utility>

#include "framework/backend/devices.h"
#include "framework/backend/elf.h"
#include "framework/backend/idle_worker.h"
#include "framework/backend/installation.h"
#include "framework/backend/kernel_source.h"
#include "framework/backend/plugin_tables.h"
#include "framework/backend/python_plugin.h"
#include "framework/backend/worker_command.h"
#include "framework/backend/worker_source.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

protocol::LoadPlugin load_request(const std::string& plugin, const Machine& machine) {
  const PluginKind& kind = kind_of_plugin(plugin);
  const std::string library =
      kind.has_runner() ? installed_path(machine.architecture, kind.runner) : plugin;
  protocol::LoadPlugin request{.plugin = {.path = absolute_path(library)}};
  if (machine.has_launcher()) {
    request.plugin = {.path = library, .sent = true, .contents = read_file(library)};
    request.libraries = libraries_to_send(absolute_path(library), machine.library_path);
  }
  if (kind.has_runner()) {
    request.settings = {fmt::format("{}={}", kind.path_variable, plugin),
                        fmt::format("{}={}", kind.text_variable, source_with_includes(plugin))};
  }
  return request;
}

[[noreturn]] void refuse_plugin(const std::string& plugin, const WorkerFault& fault,
                                Connection& worker) {
  if (fault.status != Status::fail) refuse("cannot load {}: {}", plugin, fault.what());
  constexpr double grace_seconds = 1;
  worker.process().stop(grace_seconds);
  const std::string& printed = worker.process().printed();
  // A runner explains what is wrong with its file by printing.
  if (kind_of_plugin(plugin).has_runner() && !printed.empty()) {
    refuse("{}", printed.substr(0, printed.find_last_not_of('\n') + 1));
  }
  if (std::string_view(fault.what()).find("version `GLIBC") != std::string_view::npos) {
    refuse(
        "cannot load {}: {}\nIt needs a newer C or C++ library than the worker's. Put the folder "
        "that holds those, with their loader, on its run path or in --library-path; a board "
        "needs them in its worker's folder.",
        plugin, fault.what());
  }
  refuse("cannot load {}: {}{}", plugin, fault.what(), printed_tail(printed));
}

// Starts a worker on the backend's machine, and fills in what it says of itself and the plugin.
std::unique_ptr<Connection> load(Backend& backend, const BackendOptions& options,
                                 const Catalogue* catalogue) {
  const Machine& machine = backend.machine;
  const ProcessCommand command = worker_command(machine);
  std::unique_ptr<Connection> worker = take_idle_worker(command);
  if (!worker) worker = start_worker(command);
  if (worker->hello().architecture != machine.architecture) {
    refuse("{} is built for {}, but the worker runs on {}", backend.plugin, machine.architecture,
           worker->hello().architecture);
  }
  backend.host = processor_of(machine, *worker);
  protocol::LoadPlugin request = machine.python.empty()
                                     ? load_request(backend.plugin, machine)
                                     : python_load_request(backend, options, *catalogue);
  backend.workers = std::make_shared<WorkerSource>(command, std::move(request));
  try {
    protocol::Plugin plugin = backend.workers->load_into(*worker);
    backend.name = std::move(plugin.name);
    backend.kernels = std::move(plugin.kernels);
  } catch (const WorkerFault& fault) {
    refuse_plugin(backend.plugin, fault, *worker);
  }
  return worker;
}

std::optional<TargetTraits> device_target(const Backend& backend) {
  std::optional<TargetTraits> found;
  for (const KernelInfo& kernel : backend.kernels) {
    if (!kernel.target.uses_device) continue;
    if (found && found->name != kernel.target.name) {
      refuse("{} has kernels for both {} and {}; give each a plugin of its own", backend.plugin,
             found->title, kernel.target.title);
    }
    found = kernel.target;
  }
  return found;
}

void open_device(Backend& backend, Connection& worker, const TargetTraits& target,
                 std::string_view wanted) {
  const Sanitizer*& sanitizer = backend.machine.sanitizer;
  if (sanitizer != nullptr && !sanitizer->device.empty()) wanted = sanitizer->device;
  const std::vector<protocol::Device> devices = list_devices(worker, target);
  const size_t index = choose_device(devices, target, wanted);
  backend.device = device_info(devices[index]);
  // A sanitizer's device can also be had without --sanitize, as from a launcher that starts it.
  if (sanitizer == nullptr) sanitizer = sanitizer_named(devices[index].sanitizer);
  try {
    backend.workers->open_device(worker,
                                 {.target = target.name, .index = static_cast<uint32_t>(index)});
  } catch (const WorkerFault& fault) {
    refuse("cannot open {}: {}", backend.device->name, fault.what());
  }
}

// The machine for a device's kernels, or nothing where the backend's own will do.
std::optional<Machine> machine_for_device(const Backend& backend, const TargetTraits& target,
                                          bool sanitize) {
  Machine machine = backend.machine;
  // Such kernels have no instructions to count and no use for an emulated core.
  const bool leaves_emulator =
      machine.has_emulated_core() && machine.architecture == host_architecture();
  if (leaves_emulator) {
    machine.core.clear();
    machine.emulator = nullptr;
    machine.counts_instructions = false;
    machine.traces_blocks = false;
  }
  if (sanitize) machine.sanitizer = sanitizer_for_target(target.name);
  if (machine.sanitizer != nullptr && machine.has_emulated_core()) {
    refuse("--sanitize cannot run the emulated {}", backend.plugin);
  }
  if (leaves_emulator || machine.sanitizer != nullptr) return machine;
  return std::nullopt;
}

void add_next_sanitizers(Backend& backend) {
  const Sanitizer* const sanitizer = backend.machine.sanitizer;
  if (sanitizer == nullptr || sanitizer->next == nullptr) return;
  auto next = std::make_shared<Backend>(backend);
  next->machine.sanitizer = sanitizer->next;
  next->workers = backend.workers->started_by(worker_command(next->machine));
  add_next_sanitizers(*next);
  backend.under_next_sanitizer = std::move(next);
}

}  // namespace

std::unique_ptr<Connection> start_worker(const ProcessCommand& command) {
  try {
    return std::make_unique<Connection>(command);
  } catch (const WorkerFault& fault) {
    refuse("cannot start a worker with '{}': {}", fmt::join(command.words, " "), fault.what());
  }
}

DeviceInfo processor_of(const Machine& machine, const Connection& worker) {
  DeviceInfo processor = host_info(worker.hello());
  if (!machine.has_emulated_core()) return processor;
  return {.name = machine.core,
          .kind = "emulated",
          .driver = machine.emulator->title(),
          .features = processor.features,
          .sve_bits = processor.sve_bits,
          .sme_bits = processor.sme_bits};
}

Backend start_backend(const std::string& plugin, const Machine& machine,
                      const BackendOptions& options, const Catalogue* catalogue) {
  Backend backend{.plugin = plugin, .machine = machine};
  const PluginKind& kind = kind_of_plugin(plugin);
  if (kind.is_python) backend.machine.python = python_interpreter(options);
  if (kind.is_library() && !machine.has_launcher()) {
    backend.machine.loader = own_loader(plugin, machine.library_path, worker_path(machine));
  }
  // Only a worker that has loaded the plugin can say which targets its kernels have.
  std::unique_ptr<Connection> worker = load(backend, options, catalogue);
  if (const std::optional<TargetTraits> target = device_target(backend)) {
    if (std::optional<Machine> other = machine_for_device(backend, *target, options.sanitize)) {
      backend.machine = std::move(*other);
      worker = load(backend, options, catalogue);
    }
    open_device(backend, *worker, *target, options.device);
    add_next_sanitizers(backend);
  }
  backend.workers->keep(std::move(worker));
  return backend;
}

}  // namespace assay
