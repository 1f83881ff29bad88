#include "framework/backend/worker_command.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "framework/backend/emulator.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string worker_path(const Machine& machine) {
  if (!machine.worker.empty()) return machine.worker;
  if (machine.has_launcher()) return "assay-worker";
  std::string path = installed_path(machine.architecture, "assay-worker");
  if (file_exists(path)) return path;
  if (machine.architecture == host_architecture()) {
    refuse("there is no worker at {}; set ASSAY_HOME to the tree that assay is installed in", path);
  }
  refuse("there is no {} worker; install the package g++-aarch64-linux-gnu and build assay again",
         machine.architecture);
}

std::vector<std::string> native_settings(const Machine& machine) {
  std::vector<std::string> folders = absolute_paths(machine.library_path);
  if (folders.empty()) return {};
  if (const char* own = std::getenv("LD_LIBRARY_PATH"); own != nullptr && *own != '\0') {
    folders.emplace_back(own);
  }
  return {fmt::format("LD_LIBRARY_PATH={}", fmt::join(folders, ":"))};
}

std::string sanitizer_path(const Machine& machine) {
  const Sanitizer& sanitizer = *machine.sanitizer;
  if (machine.has_launcher()) return std::string(sanitizer.program);
  std::string path = find_program(sanitizer.program);
  if (path.empty()) refuse("--sanitize needs {}; {}", sanitizer.name, sanitizer.how_to_get);
  return path;
}

}  // namespace

ProcessCommand worker_command(const Machine& machine) {
  ProcessCommand command{.is_launcher = machine.has_launcher()};
  if (machine.has_launcher()) {
    command.words = machine.launcher;
  } else if (machine.has_emulated_core()) {
    command.words = emulator_words(machine);
  } else {
    command.settings = native_settings(machine);
  }
  if (machine.sanitizer != nullptr) {
    command.words.push_back(sanitizer_path(machine));
    for (const std::string_view word : machine.sanitizer->arguments) {
      command.words.emplace_back(word);
    }
  }
  command.words.push_back(worker_path(machine));
  return command;
}

}  // namespace assay
