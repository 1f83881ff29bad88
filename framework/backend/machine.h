#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/backend/qemu.h"
#include "framework/backend/sanitizer.h"

namespace assay {

// The architecture whose cores --cpu chooses among.
inline constexpr std::string_view arm_architecture = "aarch64";

// How a worker starts: directly, on a core that QEMU emulates, or through a launcher; and in each
// case perhaps under a sanitizer.
struct Machine {
  std::string architecture;  // as uname has it
  std::string core = {};     // the emulated core's name, if any
  const Qemu* emulator = nullptr;
  std::string sysroot = {};  // the emulated C library, where the host's is of no use
  bool counts_instructions = false;
  bool traces_blocks = false;              // through the emulator
  std::vector<std::string> launcher = {};  // the command that takes the worker's path, if any
  const Sanitizer* sanitizer = nullptr;
  std::string worker = {};  // its path, where it is not the installed one
  std::vector<std::string> library_path = {};
  // The loader of the plugin's own C library, where it has one. The others lie beside it.
  std::string loader = {};
  std::string python = {};  // the interpreter that the worker runs in, for a plugin in Python

  bool has_emulated_core() const { return !core.empty(); }
  bool has_launcher() const { return !launcher.empty(); }
};

}  // namespace assay
