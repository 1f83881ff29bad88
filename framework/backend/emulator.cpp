#include "framework/backend/emulator.h"

#include <cstdlib>
#include <optional>

#include "framework/backend/cores.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

[[noreturn]] void refuse_core(std::string_view core, const Qemu& newest) {
  throw NotInstalled(fmt::format("the core {} needs a newer emulator than {}; {}", core,
                                 newest.title(), how_to_get_qemu));
}

[[noreturn]] void refuse_counting(const Machine& machine, const Qemu& newest) {
  const std::string remedy =
      machine.architecture == arm_architecture
          ? std::string(how_to_get_qemu)
          : fmt::format("put a qemu-{} built with --enable-plugins on the PATH",
                        machine.architecture);
  throw NotInstalled(fmt::format(
      "counting instructions needs a QEMU with plugins, which {} lacks; {}", newest.path, remedy));
}

std::optional<std::string> find_sysroot() {
  std::vector<std::string> roots;
  if (const char* chosen = std::getenv("QEMU_LD_PREFIX")) roots.emplace_back(chosen);
  roots.push_back(installed_path(arm_architecture, "sysroot"));
  roots.emplace_back("/usr/aarch64-linux-gnu");
  for (const std::string& root : roots) {
    if (file_exists(root + "/lib/ld-linux-aarch64.so.1")) return root;
  }
  return std::nullopt;
}

const Qemu& qemu_for(const Machine& machine) {
  const std::vector<Qemu>& installed = installed_qemus(machine.architecture);
  if (installed.empty()) {
    const bool needs_libraries = machine.architecture != host_architecture() && !find_sysroot();
    refuse("there is no qemu-{}; install the {}", machine.architecture,
           needs_libraries ? "packages qemu-user and libstdc++6-arm64-cross" : "package qemu-user");
  }
  const bool is_arm = machine.architecture == arm_architecture;
  const Qemu* without_plugins = nullptr;
  for (const Qemu& qemu : installed) {
    if (is_arm && !arm_core(machine.core).runs_on(qemu)) continue;
    if (!machine.counts_instructions || qemu.takes_plugins()) return qemu;
    without_plugins = &qemu;
  }
  if (without_plugins != nullptr) refuse_counting(machine, *without_plugins);
  refuse_core(machine.core, installed.front());
}

}  // namespace

std::string arm_sysroot() {
  if (const std::optional<std::string> root = find_sysroot()) return *root;
  refuse("aarch64 code needs its libraries; install the package libstdc++6-arm64-cross");
}

Machine on_emulated_core(Machine machine, std::string_view core) {
  machine.core = core;
  machine.emulator = &qemu_for(machine);
  machine.traces_blocks = machine.traces_blocks && machine.emulator->takes_plugins();
  if (machine.architecture != host_architecture()) machine.sysroot = arm_sysroot();
  return machine;
}

std::vector<std::string> emulator_words(const Machine& machine) {
  const Qemu& qemu = *machine.emulator;
  const bool is_arm = machine.architecture == arm_architecture;
  const std::string cpu = is_arm ? arm_core(machine.core).description_for(qemu) : machine.core;
  std::vector<std::string> words = {qemu.path, "-cpu", cpu};
  if (!machine.sysroot.empty()) words.insert(words.end(), {"-L", machine.sysroot});
  if (machine.counts_instructions) {
    const std::string counter = installed_path(host_architecture(), "instruction-counter.so");
    if (!file_exists(counter)) refuse("cannot count instructions without {}", counter);
    words.insert(words.end(), {"-plugin", counter, "-E", "ASSAY_INSTRUCTION_COUNTER=1"});
  }
  if (machine.traces_blocks) {
    const std::string tracer = installed_path(host_architecture(), "block-tracer.so");
    if (!file_exists(tracer)) refuse("cannot trace blocks without {}", tracer);
    words.insert(words.end(), {"-plugin", tracer, "-E", "ASSAY_BLOCK_TRACER=1"});
  }
  return words;
}

}  // namespace assay
