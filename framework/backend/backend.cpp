#include "framework/backend/backend.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <set>
#include <utility>

#include "framework/backend/backend_start.h"
#include "framework/backend/cores.h"
#include "framework/backend/devices.h"
#include "framework/backend/elf.h"
#include "framework/backend/emulator.h"
#include "framework/backend/installation.h"
#include "framework/backend/kernel_contracts.h"
#include "framework/backend/launcher.h"
#include "framework/backend/plugin_tables.h"
#include "framework/backend/worker_command.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

template <typename Items>
bool has(const Items& items, std::string_view item) {
  return std::ranges::find(items, item) != items.end();
}

// This machine, or the one behind the launcher, whose architecture only its worker can tell.
Machine plain_machine(const BackendOptions& options) {
  Machine machine{.architecture = host_architecture(),
                  .worker = options.worker,
                  .library_path = options.library_path};
  if (options.launcher.empty()) return machine;
  machine.launcher = shell_words(options.launcher);
  if (!machine.has_launcher()) refuse("--launcher is blank");
  return machine;
}

// Finds plugins and starts their workers, all at once.
class Finder {
 public:
  Finder(const BackendOptions& options, const Catalogue& catalogue)
      : options_(options), catalogue_(catalogue), machine_(plain_machine(options)) {
    if (machine_.has_launcher()) {
      machine_.architecture = start_worker(worker_command(machine_))->hello().architecture;
    }
    architectures_ = {machine_.architecture};
    if (!machine_.has_launcher()) architectures_.emplace_back(arm_architecture);
  }

  // A backend for each core that the plugin is to run on.
  using Pending = std::vector<std::future<Backend>>;

  Pending start_file(const std::string& path) {
    const PluginKind& kind = kind_of_plugin(path);
    if (kind.is_library()) return start(path, library_architecture(path));
    if (kind.has_runner() && !file_exists(installed_path(machine_.architecture, kind.runner))) {
      refuse("{} needs {}, which is not built", path, kind.runner_title);
    }
    return start(path, machine_.architecture);
  }

  Pending start_installed(const std::string& name) {
    if (const std::string_view file = python_peer(name); !file.empty()) {
      return start_file(installed_path(/*architecture=*/"", file));
    }
    std::vector<std::string> installed;
    for (const std::string& architecture : architectures_) {
      for (const char* folder : {"backends", "peers"}) {
        for (std::string& each : installed_plugins(architecture, folder)) {
          if (each == name) {
            const std::string file = fmt::format("{}/{}.so", folder, name);
            return start(installed_path(architecture, file), architecture);
          }
          installed.push_back(std::move(each));
        }
      }
    }
    refuse_absent(name, installed);
  }

  // A sentence for each default core that no emulator here has.
  const std::set<std::string>& absent_cores() const { return absent_cores_; }

 private:
  [[noreturn]] void refuse_absent(const std::string& name,
                                  std::span<const std::string> installed) const {
    const BuiltInBackend* const built_in = built_in_backend(name);
    if (built_in == nullptr && !has(known_peers(), name)) {
      std::vector<std::string> valid;
      for (const BuiltInBackend& backend : built_in_backends()) valid.emplace_back(backend.name);
      valid.emplace_back("reference");
      for (const std::string& plugin : installed) valid.push_back(plugin);
      for (const std::string_view peer : known_peers()) valid.emplace_back(peer);
      refuse_unknown("backend", name, valid);
    }
    if (machine_.has_launcher()) {
      throw NotInstalled(fmt::format("backend {} is not built for the worker's architecture, {}",
                                     name, machine_.architecture));
    }
    if (built_in == nullptr) refuse("backend {0} is not built; run scripts/peers {0}", name);
    throw NotInstalled(
        fmt::format("backend {} is not built; install the package {} and build assay with {}=ON",
                    name, built_in->package, built_in->cmake_option));
  }

  // None for a plugin that runs without assay's emulator.
  std::vector<std::string> cores_for(const std::string& plugin,
                                     const std::string& architecture) const {
    if (machine_.has_launcher()) return {};
    if (kind_of_plugin(plugin).is_python) {
      if (options_.counting == Counting::all) refuse("cannot count the instructions of {}", plugin);
      return {};
    }
    const bool foreign = architecture != machine_.architecture;
    const bool must_emulate = foreign || options_.counting == Counting::all;
    if (architecture == arm_architecture) {
      if (!options_.cpus.empty()) return options_.cpus;
      if (must_emulate) return options_.default_cpus;
    } else if (foreign) {
      refuse("{} is built for {}, which this machine cannot run; try --launcher", plugin,
             architecture);
    } else if (must_emulate) {
      return {std::string(fullest_core)};
    }
    return {};
  }

  Pending start(const std::string& plugin, const std::string& architecture) {
    Pending pending;
    const auto start_on = [&](const Machine& machine) {
      pending.push_back(
          std::async(std::launch::async, start_backend, plugin, machine, options_, &catalogue_));
    };
    Machine machine = machine_;
    machine.architecture = architecture;
    const std::vector<std::string> cores = cores_for(plugin, architecture);
    machine.counts_instructions = !cores.empty() && options_.counting != Counting::none;
    machine.traces_blocks = !cores.empty() && options_.traces_blocks;
    if (cores.empty()) start_on(machine);
    for (const std::string& core : cores) {
      try {
        start_on(on_emulated_core(machine, core));
      } catch (const NotInstalled& error) {
        const bool is_one_of_a_suites = options_.cpus.empty() && cores.size() > 1;
        if (!is_one_of_a_suites) throw;
        absent_cores_.insert(fmt::format("nothing ran on {}: {}", core, error.what()));
      }
    }
    return pending;
  }

  const BackendOptions& options_;
  const Catalogue& catalogue_;
  Machine machine_;
  std::vector<std::string> architectures_;  // of the plugins that can run, the best first
  std::set<std::string> absent_cores_;
};

template <typename Key>
void remove_repeats(std::vector<std::string>& items, Key key) {
  std::set<std::string> seen;
  std::erase_if(items, [&](const std::string& item) { return !seen.insert(key(item)).second; });
}

BackendOptions checked(BackendOptions options) {
  remove_repeats(options.names, lower_case);
  remove_repeats(options.plugins, absolute_path);
  remove_repeats(options.cpus, lower_case);
  if (!options.cpus.empty()) {
    if (!options.launcher.empty()) refuse("--cpu cannot choose the core behind a --launcher");
    for (std::string& cpu : options.cpus) cpu = arm_core(lower_case(cpu)).name;
  }
  for (const std::string& list : std::exchange(options.library_path, {})) {
    for (const std::string_view folder : split(list, ':')) {
      if (folder.empty()) continue;
      if (!file_exists(fmt::format("{}/.", folder))) refuse("--library-path: no folder {}", folder);
      options.library_path.emplace_back(folder);
    }
  }
  return options;
}

std::vector<std::string> selection_of(const Backend& backend, const BackendOptions& options,
                                      std::vector<std::string> words) {
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  const bool core_goes_unsaid = backend.machine.core == fullest_core && options.cpus.empty();
  if (!core_goes_unsaid) add("--cpu", backend.machine.core);
  const bool is_python = !backend.machine.python.empty();
  if (backend.device || is_python) add("--device", options.device);
  if (is_python) add("--python", options.python);
  add("--launcher", options.launcher);
  add("--worker", options.worker);
  add("--library-path", fmt::to_string(fmt::join(options.library_path, ",")));
  if (backend.machine.sanitizer != nullptr && options.sanitize) words.emplace_back("--sanitize");
  return words;
}

void require_known_ops(const Backend& backend, const Catalogue& catalogue) {
  for (const KernelInfo& kernel : backend.kernels) {
    try {
      catalogue.at(kernel.op);
    } catch (const InputError& error) {
      refuse("{}: kernel {}: {}", backend.plugin, excerpt(kernel.name), error.what());
    }
  }
}

std::vector<Backend> find_plugins(Finder& finder, const BackendOptions& options,
                                  const Catalogue& catalogue) {
  std::vector<Finder::Pending> files;
  for (const std::string& path : options.plugins) files.push_back(finder.start_file(path));
  std::vector<Backend> found;
  std::vector<std::string> names;  // one for each file
  for (Finder::Pending& file : files) {
    for (std::future<Backend>& pending : file) {
      Backend& backend = found.emplace_back(pending.get());
      require_known_ops(backend, catalogue);
      backend.selection = selection_of(backend, options, {"--plugin", backend.plugin});
      if (&pending == &file.front()) names.push_back(backend.name);
      // Results tell backends apart by name, and two builds of one plugin share theirs.
      const auto namesakes = std::ranges::count(names, backend.name);
      if (namesakes > 1) backend.name += fmt::format("-{}", namesakes);
    }
  }
  return found;
}

// Adds installed backends. Where the user named none, the run goes on without one that cannot run,
// unless an option is meant for it.
void add_installed(Finder& finder, const BackendOptions& options,
                   std::span<const std::string> names, Backends& backends) {
  const bool by_default = options.names.empty() && options.plugins.empty();
  const auto is_required = [&](const std::string& name) {
    if (!by_default) return true;
    const bool has_sanitizer = sanitizer_for_target(built_in_backend(name)->target) != nullptr;
    if (has_sanitizer) return options.sanitize;
    return !options.cpus.empty() || options.counting == Counting::all;
  };
  const auto attempt = [&](const std::string& name, const auto& step) {
    try {
      step();
    } catch (const NoSuchDevice&) {
      throw;
    } catch (const NotInstalled& error) {
      if (is_required(name)) throw;
      backends.absent.push_back(fmt::format("{} did not run: {}", name, error.what()));
    } catch (const InputError& error) {
      if (is_required(name)) throw;
      backends.failed.push_back({name, error.what()});
    }
  };
  std::vector<Finder::Pending> started(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    attempt(names[i], [&] { started[i] = finder.start_installed(lower_case(names[i])); });
  }
  for (size_t i = 0; i < names.size(); ++i) {
    attempt(names[i], [&] {
      for (std::future<Backend>& pending : started[i]) {
        Backend& backend = backends.found.emplace_back(pending.get());
        backend.selection = selection_of(backend, options, {"--backend", names[i]});
        backend.comes_with_assay = true;
      }
    });
  }
}

DeviceInfo emulated_core_info(const std::string& core) {
  const Machine machine = on_emulated_core({.architecture = std::string(arm_architecture)}, core);
  return processor_of(machine, *start_worker(worker_command(machine)));
}

}  // namespace

Backends find_backends(const BackendOptions& given, const Catalogue& catalogue) {
  const BackendOptions options = checked(given);
  Finder finder(options, catalogue);
  Backends backends{.found = find_plugins(finder, options, catalogue)};

  std::vector<std::string> names = options.names;
  if (options.names.empty() && options.plugins.empty()) {
    for (const BuiltInBackend& backend : built_in_backends()) names.emplace_back(backend.name);
  }
  // Names that are a given plugin's choose among those; the others add to them.
  const auto is_named = [&](const Backend& backend) { return has(options.names, backend.name); };
  if (std::ranges::any_of(backends.found, is_named)) {
    std::erase_if(backends.found, std::not_fn(is_named));
    for (const Backend& backend : backends.found) std::erase(names, backend.name);
  }
  add_installed(finder, options, names, backends);
  for (Backend& backend : backends.found) settle_contracts(backend, options.contracts, catalogue);
  std::ranges::copy(finder.absent_cores(), std::back_inserter(backends.absent));
  return backends;
}

Backend start_installed_plugin(const std::string& file, const std::string& architecture,
                               const BackendOptions& options) {
  Machine machine = plain_machine(options);
  machine.architecture = architecture;
  return start_backend(installed_path(architecture, file), machine, options);
}

std::vector<DeviceInfo> find_devices(const BackendOptions& options) {
  const Machine machine = plain_machine(options);
  const std::unique_ptr<Connection> worker = start_worker(worker_command(machine));
  std::vector<DeviceInfo> devices = {host_info(worker->hello())};
  // A machine without an emulator or a driver just has fewer devices.
  const auto if_present = [](const auto& add) {
    try {
      add();
    } catch (const InputError&) {
      return;
    }
  };
  if (!machine.has_launcher()) {
    std::vector<std::future<DeviceInfo>> cores;
    for (const std::string& core : arm_core_names()) {
      cores.push_back(std::async(std::launch::async, emulated_core_info, core));
    }
    for (std::future<DeviceInfo>& core : cores) if_present([&] { devices.push_back(core.get()); });
  }
  for (const TargetTraits& target : worker->hello().targets) {
    if (!target.uses_device) continue;
    if_present([&] {
      for (const protocol::Device& device : list_devices(*worker, target)) {
        devices.push_back(device_info(device));
      }
    });
  }
  return devices;
}

}  // namespace assay
