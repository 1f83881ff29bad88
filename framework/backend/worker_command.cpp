#include "framework/backend/worker_command.h"

#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>

#include "framework/backend/emulator.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Where the worker's loader looks first, or "".
std::string search_path(const Machine& machine) {
  std::vector<std::string> folders = absolute_paths(machine.library_path);
  const std::string beside_loader = std::filesystem::path(machine.loader).parent_path();
  if (!beside_loader.empty()) folders.insert(folders.begin(), beside_loader);
  // With QEMU's -L alone, a machine that also has libc6:arm64 mixes two C libraries, and threads
  // hang.
  if (!machine.sysroot.empty()) folders.push_back(machine.sysroot + "/lib");
  const char* const inherited = std::getenv("LD_LIBRARY_PATH");
  if (!folders.empty() && machine.sysroot.empty() && inherited != nullptr && *inherited != '\0') {
    folders.emplace_back(inherited);
  }
  return fmt::to_string(fmt::join(folders, ":"));
}

void add_libraries(const Machine& machine, ProcessCommand& command) {
  const std::string folders = search_path(machine);
  if (folders.empty()) return;
  std::vector<std::string>& words = command.words;
  if (!machine.loader.empty()) {
    // Not in the environment, where a program that a driver starts would mix two C libraries.
    words.insert(words.end(), {machine.loader, "--library-path", folders});
  } else if (machine.has_emulated_core()) {
    words.insert(words.end(), {"-E", "LD_LIBRARY_PATH=" + folders});
  } else {
    command.settings = {"LD_LIBRARY_PATH=" + folders};
  }
}

// A launcher that stays on this machine, as env and oclgrind do, then finds our worker if no other.
void add_worker_folder(ProcessCommand& command) {
  const char* const path = std::getenv("PATH");
  if (path == nullptr) return;
  const std::filesystem::path worker = installed_path(host_architecture(), "assay-worker");
  command.settings = {fmt::format("PATH={}:{}", path, worker.parent_path().string())};
}

std::string sanitizer_path(const Machine& machine) {
  const Sanitizer& sanitizer = *machine.sanitizer;
  if (machine.has_launcher()) return std::string(sanitizer.program);
  std::string path = find_program(sanitizer.program);
  if (path.empty()) refuse("--sanitize needs {}; {}", sanitizer.name, sanitizer.how_to_get);
  return path;
}

}  // namespace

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

ProcessCommand worker_command(const Machine& machine) {
  ProcessCommand command{.words = machine.launcher, .is_launcher = machine.has_launcher()};
  if (machine.has_emulated_core()) command.words = emulator_words(machine);
  if (machine.sanitizer != nullptr) {
    command.words.push_back(sanitizer_path(machine));
    for (const std::string_view word : machine.sanitizer->arguments) {
      command.words.emplace_back(word);
    }
  }
  if (machine.has_launcher()) {
    add_worker_folder(command);
  } else {
    add_libraries(machine, command);
  }
  command.words.push_back(worker_path(machine));
  if (!machine.python.empty())
    command.words.insert(command.words.end(), {"--python", machine.python});
  return command;
}

}  // namespace assay
