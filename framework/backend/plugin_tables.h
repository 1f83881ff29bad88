// The plugins that assay knows by name, and the kinds of file that --plugin takes.
#pragma once

#include <span>
#include <string_view>

namespace assay {

// A backend that comes with assay, and runs when no other is named.
struct BuiltInBackend {
  std::string_view name;
  std::string_view target;  // the name of its kernels' target
  // What a build needs in order to have it.
  std::string_view package;
  std::string_view cmake_option;
};

// A kind of plugin file. One that is no shared library is run by an installed plugin, its runner,
// which finds the file's path and text in two environment variables.
struct PluginKind {
  std::string_view extension;
  std::string_view runner = {};
  std::string_view runner_title = {};  // for the message that it is not built
  std::string_view path_variable = {};
  std::string_view text_variable = {};
  bool is_python = false;  // it has no runner: its worker runs inside an interpreter

  bool has_runner() const { return !runner.empty(); }
  bool is_library() const { return !has_runner() && !is_python; }
};

std::span<const BuiltInBackend> built_in_backends();
// Null for any other name.
const BuiltInBackend* built_in_backend(std::string_view name);
// The adapters to other libraries that scripts/peers can build.
std::span<const std::string_view> known_peers();
// The one file, under the tree's lib/assay, of a peer that is written in Python; or "".
std::string_view python_peer(std::string_view name);

// By its extension. Any that is unknown, as in libmine.so.1, is a shared library's.
const PluginKind& kind_of_plugin(std::string_view path);

// Whether a library must match the worker's dynamic linker or its machine's driver, and so is
// never sent to a worker.
bool is_system_library(std::string_view name);

}  // namespace assay
