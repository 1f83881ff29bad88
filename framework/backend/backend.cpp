#include "framework/backend/backend.h"

#include <algorithm>
#include <future>
#include <utility>

#include "framework/backend/backend_start.h"
#include "framework/backend/elf.h"
#include "framework/backend/installation.h"
#include "framework/backend/worker_command.h"
#include "framework/support/text.h"

namespace assay {
namespace {

template <typename Items, typename Item>
bool has(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

const std::vector<std::string> default_backends = {"neon", "opencl"};
const std::vector<std::string> known_peers = {"acl", "clblast", "onednn", "xnnpack", "xnnpack_arm"};

// Finds plugins and starts their workers, all at once.
class Finder {
 public:
  explicit Finder(const BackendOptions& options) : options_(options) {
    if (options.launcher.empty()) {
      architectures_ = {host_architecture(), "aarch64"};
    } else {
      architectures_ = {start_worker(launcher_command(options))->hello().architecture};
    }
  }

  // A backend for each core that the plugin is to run on.
  using Pending = std::vector<std::future<Backend>>;

  Pending start_file(const std::string& path) const {
    if (!lower_case(path).ends_with(".cl")) return start({path, library_architecture(path)});
    const std::string runner = installed_path(architectures_[0], "opencl-file.so");
    if (!file_exists(runner)) refuse("{} needs assay's OpenCL backend, which is not built", path);
    return start({runner, architectures_[0], "", path});
  }

  Pending start_installed(const std::string& name) const {
    std::vector<std::string> valid = {"neon", "opencl", "reference"};
    for (const std::string& architecture : architectures_) {
      for (const char* folder : {"backends", "peers"}) {
        const std::vector<std::string> names = installed_plugins(architecture, folder);
        if (has(names, name)) {
          return start(
              {installed_path(architecture, fmt::format("{}/{}.so", folder, name)), architecture});
        }
        valid.insert(valid.end(), names.begin(), names.end());
      }
    }
    refuse_absent(name, std::move(valid));
  }

 private:
  [[noreturn]] void refuse_absent(const std::string& name, std::vector<std::string> valid) const {
    if (!has(default_backends, name) && !has(known_peers, name)) {
      valid.insert(valid.end(), known_peers.begin(), known_peers.end());
      refuse_unknown("backend", name, valid);
    }
    if (!options_.launcher.empty()) {
      refuse("backend {} is not built for the worker's architecture, {}", name, architectures_[0]);
    }
    if (has(known_peers, name)) refuse("backend {0} is not built; run scripts/peers {0}", name);
    refuse("backend {} is not built; install the package {} and build assay with {}=ON", name,
           name == "neon" ? "g++-aarch64-linux-gnu" : "ocl-icd-opencl-dev",
           name == "neon" ? "ASSAY_NEON" : "ASSAY_OPENCL");
  }

  Pending start(Candidate candidate) const {
    const bool foreign = candidate.architecture != host_architecture();
    std::vector<std::string> cpus = {""};
    if (options_.launcher.empty() && candidate.architecture == "aarch64") {
      if (foreign || options_.counting == Counting::all) cpus = options_.default_cpus;
      if (!options_.cpus.empty()) cpus = options_.cpus;
    } else if (options_.launcher.empty() && foreign) {
      refuse("{} is built for {}, which this machine cannot run; try --launcher", candidate.plugin,
             candidate.architecture);
    } else if (options_.counting == Counting::all) {
      cpus = {"max"};
    }
    Pending pending;
    for (const std::string& cpu : cpus) {
      candidate.cpu = cpu;
      pending.push_back(std::async(std::launch::async, start_backend, candidate, options_));
    }
    return pending;
  }

  const BackendOptions& options_;
  std::vector<std::string> architectures_;  // of the plugins that can run, the best first
};

template <typename Key>
void remove_repeats(std::vector<std::string>& items, Key key) {
  std::vector<std::string> seen;
  std::erase_if(items, [&](const std::string& item) {
    const bool repeated = has(seen, key(item));
    seen.push_back(key(item));
    return repeated;
  });
}

BackendOptions checked(BackendOptions options) {
  remove_repeats(options.names, lower_case);
  remove_repeats(options.plugins, absolute_path);
  remove_repeats(options.cpus, lower_case);
  if (!options.cpus.empty()) {
    if (!options.launcher.empty()) refuse("--cpu cannot choose the core behind a --launcher");
    const std::vector<std::string> valid = emulated_cpus();
    for (std::string& cpu : options.cpus) {
      cpu = lower_case(cpu);
      if (!has(valid, cpu)) refuse_unknown("cpu", cpu, valid);
    }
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
  add("--cpu", backend.cpu == "max" && options.cpus.empty() ? "" : backend.cpu);
  add("--device", backend.device.empty() ? "" : options.device);
  add("--launcher", options.launcher);
  add("--worker", options.worker);
  add("--library-path", join(options.library_path, ","));
  if (backend.sanitized && options.sanitize) words.emplace_back("--sanitize");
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

std::vector<Backend> find_plugins(const Finder& finder, const BackendOptions& options,
                                  const Catalogue& catalogue) {
  std::vector<Finder::Pending> files;
  for (const std::string& path : options.plugins) files.push_back(finder.start_file(path));
  std::vector<Backend> found;
  std::vector<std::string> names;
  for (Finder::Pending& file : files) {
    for (std::future<Backend>& pending : file) {
      Backend& backend = found.emplace_back(pending.get());
      require_known_ops(backend, catalogue);
      backend.selection = selection_of(backend, options, {"--plugin", backend.plugin});
      if (&pending == file.data()) names.push_back(backend.name);
      // Results tell backends apart by name, and two builds of one plugin share theirs.
      const auto namesakes = std::count(names.begin(), names.end(), backend.name);
      if (namesakes > 1) backend.name += fmt::format("-{}", namesakes);
    }
  }
  return found;
}

}  // namespace

Backends find_backends(const BackendOptions& given, const Catalogue& catalogue) {
  const BackendOptions options = checked(given);
  const Finder finder(options);
  Backends backends{find_plugins(finder, options, catalogue), {}};

  // Names that are a given plugin's choose among those; the others add to them.
  const bool by_default = options.names.empty() && options.plugins.empty();
  std::vector<std::string> names = by_default ? default_backends : options.names;
  const auto chosen = [&](const Backend& backend) { return has(options.names, backend.name); };
  if (std::any_of(backends.found.begin(), backends.found.end(), chosen)) {
    std::erase_if(backends.found, std::not_fn(chosen));
    for (const Backend& backend : backends.found) std::erase(names, backend.name);
  }

  const auto attempt = [&](const std::string& name, const auto& step) {
    try {
      step();
    } catch (const NoSuchDevice&) {
      throw;
    } catch (const InputError& error) {
      if (!by_default || (options.sanitize && name == "opencl")) throw;
      backends.missing.push_back(fmt::format("{} did not run: {}", name, error.what()));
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
      }
    });
  }
  return backends;
}

std::vector<DeviceInfo> find_devices(const BackendOptions& options) {
  const bool local = options.launcher.empty();
  const auto worker = start_worker(local ? native_command(options) : launcher_command(options));
  std::vector<DeviceInfo> devices = {host_device(worker->hello())};
  // A machine without QEMU or OpenCL just has fewer devices.
  const auto if_present = [](const auto& add) {
    try {
      add();
    } catch (const InputError&) {
      return;
    }
  };
  if_present([&] {
    if (!local) return;
    const std::string driver = emulator_version();
    for (const std::string& cpu : emulated_cpus()) devices.push_back({cpu, "emulated", driver});
  });
  if_present([&] {
    for (DeviceInfo& device : opencl_devices(*worker)) devices.push_back(std::move(device));
  });
  return devices;
}

}  // namespace assay
