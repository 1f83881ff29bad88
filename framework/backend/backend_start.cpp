#include "framework/backend/backend_start.h"

#include <algorithm>
#include <utility>

#include "framework/backend/elf.h"
#include "framework/backend/installation.h"
#include "framework/backend/worker_command.h"
#include "framework/backend/worker_source.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

protocol::LoadPlugin load_request(const Candidate& candidate, const BackendOptions& options) {
  protocol::LoadPlugin request{{absolute_path(candidate.plugin)}};
  if (!options.launcher.empty()) {
    request.plugin = {candidate.plugin, true, read_file(candidate.plugin)};
    request.libraries = libraries_to_send(absolute_path(candidate.plugin), options.library_path);
  }
  if (!candidate.opencl_file.empty()) {
    request.settings = {"ASSAY_OPENCL_FILE=" + candidate.opencl_file,
                        "ASSAY_OPENCL_SOURCE=" + read_file(candidate.opencl_file)};
  }
  return request;
}

ProcessCommand command_for(const Candidate& candidate, const BackendOptions& options) {
  if (!options.launcher.empty()) return launcher_command(options);
  if (!candidate.cpu.empty())
    return emulated_command(options, candidate.architecture, candidate.cpu);
  return native_command(options);
}

bool contains(std::string_view text, std::string_view part) {
  return lower_case(text).find(lower_case(part)) != std::string::npos;
}

// The best device whose name holds `wanted`, or else whose driver or kind does.
size_t choose_device(const std::vector<DeviceInfo>& devices, const std::string& wanted) {
  if (devices.empty()) refuse("there is no OpenCL device; install the package pocl-opencl-icd");
  const auto merit = [&](const DeviceInfo& device) {
    const int match = device.name == wanted                                              ? 3
                      : contains(device.name, wanted)                                    ? 2
                      : contains(device.driver, wanted) || contains(device.kind, wanted) ? 1
                                                                                         : 0;
    const int speed = device.kind == "gpu" ? 2 : device.kind == "emulated" ? 0 : 1;
    return std::pair(match, speed);
  };
  const auto best = std::max_element(devices.begin(), devices.end(),
                                     [&](auto& a, auto& b) { return merit(a) < merit(b); });
  if (merit(*best).first == 0) {
    std::vector<std::string> names;
    for (const DeviceInfo& device : devices) names.push_back("'" + device.name + "'");
    throw NoSuchDevice(fmt::format("no OpenCL device matches '{}'; this machine has {}",
                                   excerpt(wanted), join(names, ", ")));
  }
  return best - devices.begin();
}

bool needs_opencl(const Backend& backend) {
  return std::any_of(backend.kernels.begin(), backend.kernels.end(),
                     [](const KernelInfo& kernel) { return kernel.target == ASSAY_TARGET_OPENCL; });
}

std::unique_ptr<Connection> load(Backend& backend, const Candidate& candidate,
                                 const BackendOptions& options, const ProcessCommand& command) {
  backend.workers = std::make_shared<WorkerSource>(command, load_request(candidate, options));
  std::unique_ptr<Connection> worker = start_worker(command);
  if (worker->hello().architecture != candidate.architecture) {
    refuse("{} is built for {}, but the worker runs on {}", backend.plugin, candidate.architecture,
           worker->hello().architecture);
  }
  try {
    protocol::Plugin plugin = backend.workers->load_into(*worker);
    backend.name = std::move(plugin.name);
    backend.kernels = std::move(plugin.kernels);
  } catch (const WorkerFault& fault) {
    if (fault.status != Status::fail) refuse("cannot load {}: {}", backend.plugin, fault.what());
    worker->process().stop(1);
    const std::string& printed = worker->process().printed();
    // The plugin behind a bare file explains what is wrong with that file by printing.
    if (!candidate.opencl_file.empty() && !printed.empty()) {
      refuse("{}", printed.substr(0, printed.find_last_not_of('\n') + 1));
    }
    refuse("cannot load {}: {}{}", backend.plugin, fault.what(), printed_tail(printed));
  }
  return worker;
}

void open_device(Backend& backend, Connection& worker, const std::string& wanted) {
  const std::vector<DeviceInfo> devices = opencl_devices(worker);
  const size_t index = choose_device(devices, wanted);
  backend.hardware = devices[index];
  backend.device = backend.hardware.name;
  backend.emulated = backend.emulated || backend.hardware.kind == "emulated";
  backend.sanitized = backend.device.starts_with("Oclgrind");
  try {
    backend.workers->open_device(worker, static_cast<uint32_t>(index));
  } catch (const WorkerFault& fault) {
    refuse("cannot open {}: {}", backend.device, fault.what());
  }
}

}  // namespace

std::unique_ptr<Connection> start_worker(const ProcessCommand& command) {
  try {
    return std::make_unique<Connection>(command);
  } catch (const WorkerFault& fault) {
    refuse("cannot start a worker with '{}': {}", join(command.words, " "), fault.what());
  }
}

std::vector<DeviceInfo> opencl_devices(Connection& worker) {
  std::vector<DeviceInfo> devices;
  try {
    worker.exchange(start_up_seconds, [&] {
      worker.send(protocol::ListDevices{});
      for (const protocol::Device& device : worker.receive<protocol::Devices>().devices) {
        devices.push_back({device.name, device.kind, device.driver, device.cache_bytes});
      }
    });
  } catch (const WorkerFault& fault) {
    refuse("{}", fault.what());
  }
  return devices;
}

DeviceInfo host_device(const protocol::Hello& hello) {
  if (hello.emulated) return {"emulated " + hello.architecture, "emulated", "QEMU"};
  return {hello.cpu, "cpu", hello.system, hello.cache_bytes};
}

Backend start_backend(const Candidate& candidate, const BackendOptions& options) {
  Backend backend{
      .plugin = candidate.opencl_file.empty() ? candidate.plugin : candidate.opencl_file,
      .cpu = candidate.cpu};
  const ProcessCommand command = command_for(candidate, options);
  std::unique_ptr<Connection> worker = load(backend, candidate, options, command);
  if (needs_opencl(backend) && !candidate.cpu.empty() &&
      candidate.architecture == host_architecture()) {
    // OpenCL kernels have no instructions to count and no use for an emulated core.
    return start_backend({candidate.plugin, candidate.architecture, "", candidate.opencl_file},
                         options);
  }
  backend.architecture = candidate.architecture;
  backend.counts_instructions = !candidate.cpu.empty() && options.counting != Counting::none;
  const bool sanitize = options.sanitize && needs_opencl(backend);
  if (sanitize) {
    if (!candidate.cpu.empty()) refuse("--sanitize cannot run the emulated {}", backend.plugin);
    worker = load(backend, candidate, options, under_oclgrind(command));
  }

  protocol::Hello hello = worker->hello();
  hello.emulated = hello.emulated || !candidate.cpu.empty() ||
                   std::any_of(command.words.begin(), command.words.end(), [](auto& word) {
                     return word.ends_with("qemu-aarch64") || word.ends_with("qemu-aarch64-static");
                   });
  backend.emulated = hello.emulated;
  backend.hardware = backend.host = host_device(hello);
  if (!candidate.cpu.empty()) backend.hardware.name = backend.host.name = candidate.cpu;
  if (needs_opencl(backend)) open_device(backend, *worker, sanitize ? "Oclgrind" : options.device);
  backend.workers->keep(std::move(worker));
  return backend;
}

}  // namespace assay
