#include "framework/backend/emulator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <sstream>

#include "framework/backend/child_process.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

struct ArmCore {
  std::string_view name;      // for assay's --cpu
  std::string_view qemu_cpu;  // for QEMU's -cpu: a model, and then its options
  bool in_nightly = false;

  std::string_view model() const { return qemu_cpu.substr(0, qemu_cpu.find(',')); }
};

constexpr ArmCore arm_cores[] = {
    {.name = "cortex-a35", .qemu_cpu = "cortex-a35"},
    {.name = "cortex-a53", .qemu_cpu = "cortex-a53", .in_nightly = true},
    {.name = "cortex-a55", .qemu_cpu = "cortex-a55"},
    {.name = "cortex-a57", .qemu_cpu = "cortex-a57"},
    {.name = "cortex-a72", .qemu_cpu = "cortex-a72"},
    {.name = "cortex-a76", .qemu_cpu = "cortex-a76"},
    {.name = "cortex-a78ae", .qemu_cpu = "cortex-a78ae"},
    {.name = "cortex-a710", .qemu_cpu = "cortex-a710"},
    {.name = "neoverse-n1", .qemu_cpu = "neoverse-n1", .in_nightly = true},
    {.name = "neoverse-n2", .qemu_cpu = "neoverse-n2"},
    {.name = "neoverse-v1", .qemu_cpu = "neoverse-v1"},
    {.name = "a64fx", .qemu_cpu = "a64fx"},
    // The architected pointer authentication is very slow to emulate, and no kernel can tell.
    {.name = fullest_core, .qemu_cpu = "max,pauth-impdef=on", .in_nightly = true},
};

std::string qemu_cpu_of(const Machine& machine) {
  if (machine.architecture != arm_architecture) return machine.core;
  const ArmCore* const core = std::ranges::find(arm_cores, machine.core, &ArmCore::name);
  if (core == std::end(arm_cores)) refuse_unknown("cpu", machine.core, available_cores());
  return std::string(core->qemu_cpu);
}

std::string emulator_path(std::string_view architecture) {
  for (const char* suffix : {"", "-static"}) {
    std::string path = find_program(fmt::format("qemu-{}{}", architecture, suffix));
    if (!path.empty()) return path;
  }
  refuse("there is no qemu-{}; install the package qemu-user", architecture);
}

std::string ask_emulator(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), emulator_path(arm_architecture));
  ChildProcess process({.words = arguments});
  std::string answer;
  try {
    for (char text[4096];;) {
      answer.append(text, process.read_some(std::as_writable_bytes(std::span(text))));
    }
  } catch (const protocol::Closed&) {
    return answer;
  }
}

}  // namespace

std::string arm_sysroot() {
  std::vector<std::string> roots;
  if (const char* chosen = std::getenv("QEMU_LD_PREFIX")) roots.emplace_back(chosen);
  roots.push_back(installed_path(arm_architecture, "sysroot"));
  roots.emplace_back("/usr/aarch64-linux-gnu");
  for (const std::string& root : roots) {
    if (file_exists(root + "/lib/ld-linux-aarch64.so.1")) return root;
  }
  refuse("aarch64 code needs its libraries; install the package libstdc++6-arm64-cross");
}

std::vector<std::string> nightly_cores() {
  std::vector<std::string> names;
  for (const ArmCore& core : arm_cores) {
    if (core.in_nightly) names.emplace_back(core.name);
  }
  return names;
}

Machine on_emulated_core(Machine machine, std::string_view core) {
  // Where both are missing, the emulator is the one to name.
  emulator_path(machine.architecture);
  machine.core = core;
  if (machine.architecture != host_architecture()) machine.sysroot = arm_sysroot();
  return machine;
}

std::vector<std::string> emulator_words(const Machine& machine) {
  std::vector<std::string> words = {emulator_path(machine.architecture), "-cpu",
                                    qemu_cpu_of(machine)};
  std::vector<std::string> folders = absolute_paths(machine.library_path);
  if (!machine.sysroot.empty()) {
    // With -L alone, a machine that also has libc6:arm64 mixes two C libraries, and threads hang.
    words.insert(words.end(), {"-L", machine.sysroot});
    folders.push_back(machine.sysroot + "/lib");
  }
  if (!folders.empty()) {
    words.insert(words.end(), {"-E", fmt::format("LD_LIBRARY_PATH={}", fmt::join(folders, ":"))});
  }
  if (machine.counts_instructions) {
    const std::string counter = installed_path(host_architecture(), "instruction-counter.so");
    if (!file_exists(counter)) refuse("cannot count instructions without {}", counter);
    words.insert(words.end(), {"-plugin", counter, "-E", "ASSAY_INSTRUCTION_COUNTER=1"});
  }
  return words;
}

std::vector<std::string> available_cores() {
  std::istringstream listing(ask_emulator({"-cpu", "help"}));
  std::set<std::string, std::less<>> models;
  for (std::string word; listing >> word;) models.insert(word);
  std::vector<std::string> names;
  for (const ArmCore& core : arm_cores) {
    if (models.contains(core.model())) names.emplace_back(core.name);
  }
  std::ranges::sort(names);
  return names;
}

std::string emulator_version() {
  const std::string text = ask_emulator({"--version"});
  return text.substr(0, text.find('\n'));
}

}  // namespace assay
