#include "framework/worker/plugin_loader.h"

#include <dlfcn.h>
#include <link.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "framework/worker/arena.h"
#include "framework/worker/faults.h"
#include "framework/worker/sent_file.h"
#include "framework/worker/stop.h"
#include "framework/worker/target_table.h"
#include "framework/worker/tracing/line_counts.h"

namespace assay::worker {
namespace {

void* open_library(const protocol::File& file, int binding) {
  std::optional<SentFile> sent;
  const std::string path = file.sent ? sent.emplace(file).path() : file.path;
  if (void* library = dlopen(path.c_str(), binding)) return library;
  std::string error = dlerror();
  if (error.starts_with(path + ": ")) error.erase(0, path.size() + 2);
  for (const TargetType& type : target_types()) {
    if (type.traits.uses_device) type.explain_link_error(error);
  }
  if (error.find("cannot open shared object") != std::string::npos) {
    error += "; name its folder with --library-path";
  }
  fail(error);
}

// The dynamic linker matches a needed name against the SONAME and the path of each library that it
// has loaded. Since a library need have no SONAME, its path reads as that name while this lives.
class NamedLibraries {
 public:
  NamedLibraries() = default;
  NamedLibraries(const NamedLibraries&) = delete;
  NamedLibraries& operator=(const NamedLibraries&) = delete;
  ~NamedLibraries() {
    for (const auto& [map, path] : renamed_) map->l_name = path;
  }

  void open(const protocol::File& file) {
    if (dlopen(file.path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return;
    link_map* map = nullptr;
    if (dlinfo(open_library(file, RTLD_LAZY), RTLD_DI_LINKMAP, &map) != 0) return;
    renamed_.emplace_back(map, std::exchange(map->l_name, const_cast<char*>(file.path.c_str())));
  }

 private:
  std::vector<std::pair<link_map*, char*>> renamed_;
};

bool is_blank(const char* text) { return text == nullptr || *text == '\0'; }

void check_kernel(const AssayKernel& kernel) {
  const auto require = [&](bool condition, const char* fault) {
    if (!condition) fail("kernel " + std::string(kernel.name) + " " + fault);
  };
  require(!is_blank(kernel.op), "names no op");
  require(kernel.prepare != nullptr, "has no prepare function");
  require(kernel.run != nullptr, "has no run function");
  require(target_type_of(kernel) != nullptr, "has an unknown target");
  require(kernel.alignment == 0 ||
              (std::has_single_bit(kernel.alignment) && kernel.alignment <= Arena::granule),
          "has an alignment that is not a power of two up to 65536");
  require(std::isfinite(kernel.slack) && kernel.slack >= 0, "has a negative or non-finite slack");
  require(kernel.tunable_count == 0 || (kernel.tunable_count > 0 && kernel.tunables != nullptr),
          "has a tunable_count that does not match its tunables");
  for (const AssayTunable& tunable : std::span(kernel.tunables, kernel.tunable_count)) {
    require(!is_blank(tunable.name) && tunable.count > 0 && tunable.values != nullptr,
            "has a tunable without a name or without values");
  }
}

void check_plugin(const AssayPlugin& plugin) {
  if (plugin.abi_version > ASSAY_ABI_VERSION) {
    fail("it was built for plugin ABI version " + std::to_string(plugin.abi_version) +
         ", which is newer than this assay's " + std::to_string(ASSAY_ABI_VERSION));
  }
  if (plugin.abi_version == 0) fail("its abi_version is 0; set it to ASSAY_ABI_VERSION");
  if (is_blank(plugin.name)) fail("it has no name");
  if (plugin.kernel_count > 0 && plugin.kernels == nullptr) fail("its list of kernels is null");
  std::set<std::string_view> names;
  for (const AssayKernel* kernel : std::span(plugin.kernels, plugin.kernel_count)) {
    if (kernel == nullptr || is_blank(kernel->name)) {
      fail("kernel " + std::to_string(names.size()) + " is null or has no name");
    }
    if (!names.insert(kernel->name).second) {
      fail("it has two kernels named " + std::string(kernel->name));
    }
    check_kernel(*kernel);
  }
}

const AssayPlugin& link_plugin(const protocol::LoadPlugin& request) {
  NamedLibraries libraries;
  for (const protocol::File& library : request.libraries) libraries.open(library);
  void* const entry = dlsym(open_library(request.plugin, RTLD_NOW), "assay_plugin");
  if (entry == nullptr) fail("it is no plugin: it does not export assay_plugin()");
  const AssayPlugin* plugin = reinterpret_cast<decltype(&assay_plugin)>(entry)();
  if (plugin == nullptr) fail("its assay_plugin() returned null");
  return *plugin;
}

}  // namespace

const AssayPlugin& load_plugin(const protocol::LoadPlugin& request, Interpreter* interpreter) {
  enter_stage("the loading of the plugin");
  for (const std::string& setting : request.settings) {
    const size_t equals = setting.find('=');
    setenv(setting.substr(0, equals).c_str(), setting.substr(equals + 1).c_str(), 1);
  }
  for (const TargetType& type : target_types()) {
    if (type.traits.uses_device) type.load_driver();
  }
  const AssayPlugin& plugin =
      interpreter != nullptr ? interpreter->load(request) : link_plugin(request);
  check_plugin(plugin);
  return plugin;
}

protocol::Plugin describe_plugin(const AssayPlugin& plugin) {
  protocol::Plugin description{
      .name = plugin.name, .kernels = {}, .has_line_counts = has_line_counts()};
  for (const AssayKernel* kernel : std::span(plugin.kernels, plugin.kernel_count)) {
    KernelInfo info{.name = kernel->name,
                    .op = kernel->op,
                    .target = target_type_of(*kernel)->traits,
                    .traits = kernel->traits,
                    .overread_bytes = kernel->overread_bytes,
                    .dtypes = kernel->dtypes,
                    .alignment = kernel->alignment,
                    .slack = kernel->slack == 0 ? 1 : kernel->slack,
                    .own_layout = kernel->load != nullptr || kernel->store != nullptr};
    for (const AssayTunable& tunable : std::span(kernel->tunables, kernel->tunable_count)) {
      info.tunables.push_back({tunable.name, {tunable.values, tunable.values + tunable.count}});
    }
    info.abi_version = plugin.abi_version;
    if (plugin.abi_version >= 2) {
      if (kernel->contract != nullptr) info.contract = kernel->contract;
      info.dtypes |= kernel->more_dtypes;
    }
    description.kernels.push_back(std::move(info));
  }
  return description;
}

}  // namespace assay::worker
