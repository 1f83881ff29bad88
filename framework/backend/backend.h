// Backends: which plugins a run uses, what they hold, and how their workers start.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/backend/machine.h"
#include "framework/op/catalogue.h"
#include "framework/protocol/kernel_info.h"
#include "framework/results/results.h"

namespace assay {

class WorkerSource;

// Which host plugins run under QEMU with the instruction counter.
enum class Counting : uint8_t { none, emulated, all };

// The part of the command line's SELECTION that says where kernels run.
struct BackendOptions {
  std::vector<std::string> names;  // --backend, less "reference"
  std::vector<std::string> plugins;
  std::string device;
  std::vector<std::string> cpus;  // an emulated plugin gives one Backend for each
  // The cores of a plugin that must be emulated, where `cpus` names none.
  std::vector<std::string> default_cpus = {"max"};
  std::string launcher;
  std::string worker;
  std::string python;  // the interpreter
  std::vector<std::string> library_path;
  std::vector<std::string> contracts;  // each 'KERNEL_GLOB: WORDS'
  bool sanitize = false;
  int threads = 1;  // for the libraries under a Python kernel, which read it as they load
  Counting counting = Counting::none;
  bool traces_blocks = false;  // of emulated plugins, where QEMU can
};

struct Backend {
  std::string name;
  std::string plugin;  // its file
  std::vector<KernelInfo> kernels;
  std::map<size_t, std::string> contract_errors;  // of --contract, by the kernel's index
  Machine machine;
  DeviceInfo host;                   // where the worker runs
  std::optional<DeviceInfo> device;  // if a kernel needs one
  // The words that select this backend again, for a reproducer: {"--backend", "neon"}.
  std::vector<std::string> selection;
  bool comes_with_assay = false;
  std::shared_ptr<WorkerSource> workers;
  // The same under Sanitizer::next, which runs each job that passes here.
  std::shared_ptr<const Backend> under_next_sanitizer;

  const DeviceInfo& hardware() const { return device ? *device : host; }
  // If so, its times say nothing of speed.
  bool is_emulated() const { return host.kind == "emulated" || hardware().kind == "emulated"; }
};

// A default backend that is built, and would not start.
struct FailedBackend {
  std::string name;
  std::string cause;
};

struct Backends {
  std::vector<Backend> found;
  // A sentence for each default backend or core that is no part of the run, as it is not installed.
  std::vector<std::string> absent;
  std::vector<FailedBackend> failed;
};

// Throws InputError for a backend that was asked for and cannot run, a file that is no plugin,
// a newer ABI, or a kernel for an op that the catalogue lacks.
Backends find_backends(const BackendOptions& options, const Catalogue& catalogue);

// A plugin that comes with assay, such as "host-ceilings.so", run without the emulator. Its kernels
// need not be for ops. Throws InputError.
Backend start_installed_plugin(const std::string& file, const std::string& architecture,
                               const BackendOptions& options);

// The host, the emulated Arm cores and each target's devices, for `assay list devices`.
std::vector<DeviceInfo> find_devices(const BackendOptions& options);

}  // namespace assay
