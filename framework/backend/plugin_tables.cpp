#include "framework/backend/plugin_tables.h"

#include <algorithm>
#include <string>

#include "framework/backend/opencl_rows.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr BuiltInBackend neon_backend{.name = "neon",
                                      .target = "host",
                                      .package = "g++-aarch64-linux-gnu",
                                      .cmake_option = "ASSAY_NEON"};
constexpr BuiltInBackend backends[] = {neon_backend, opencl_backend};

constexpr std::string_view peers[] = {"acl",    "clblast", "ggml",    "ggml_arm",
                                      "onednn", "pytorch", "xnnpack", "xnnpack_arm"};

constexpr PluginKind shared_library{.extension = ".so"};
constexpr PluginKind plugin_kinds[] = {
    shared_library, opencl_file, {.extension = ".py", .is_python = true}};

constexpr std::string_view system_libraries[] = {"ld-",         "libc.so",   "libm.so",
                                                 "libdl.so",    "librt.so",  "libpthread.so",
                                                 opencl_loader, "libcuda.so"};

}  // namespace

std::span<const BuiltInBackend> built_in_backends() { return backends; }

const BuiltInBackend* built_in_backend(std::string_view name) {
  const BuiltInBackend* const found = std::ranges::find(backends, name, &BuiltInBackend::name);
  return found == std::end(backends) ? nullptr : found;
}

std::span<const std::string_view> known_peers() { return peers; }

std::string_view python_peer(std::string_view name) {
  return name == "pytorch" ? "python/pytorch_peer/pytorch.py" : "";
}

const PluginKind& kind_of_plugin(std::string_view path) {
  const std::string lower_path = lower_case(path);
  for (const PluginKind& kind : plugin_kinds) {
    if (lower_path.ends_with(kind.extension)) return kind;
  }
  return shared_library;
}

bool is_system_library(std::string_view name) {
  return std::ranges::any_of(system_libraries,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace assay
