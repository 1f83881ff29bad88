#pragma once

#include <string>
#include <vector>

#include "framework/backend/sanitizer.h"

namespace assay {

// How a worker starts: directly, on a core that QEMU emulates, or through a launcher; and in each
// case perhaps under a sanitizer.
struct Machine {
  std::string architecture;  // as uname has it
  std::string core = {};     // the emulated core's name, if any
  std::string sysroot = {};  // the emulated C library, where the host's is of no use
  bool counts_instructions = false;
  std::vector<std::string> launcher = {};  // the command that takes the worker's path, if any
  const Sanitizer* sanitizer = nullptr;
  std::string worker = {};  // its path, where it is not the installed one
  std::vector<std::string> library_path = {};

  bool has_emulated_core() const { return !core.empty(); }
  bool has_launcher() const { return !launcher.empty(); }
};

// The emulated cores that the nightly suite runs on, the oldest first.
std::vector<std::string> nightly_cores();

}  // namespace assay
