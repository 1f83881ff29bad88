// QEMU, and the cores that assay has it emulate. Each function throws InputError, naming the
// package, if something that it needs is missing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/backend/machine.h"

namespace assay {

// The architecture whose cores --cpu chooses among.
inline constexpr std::string_view arm_architecture = "aarch64";
// The core with every extension, which each architecture has.
inline constexpr std::string_view fullest_core = "max";

// The root that holds aarch64's C and C++ libraries, on a host of another architecture.
std::string arm_sysroot();
// The machine, with its worker on an emulated core.
Machine on_emulated_core(Machine machine, std::string_view core);
// QEMU and its options for such a machine, which the worker's path is to follow.
std::vector<std::string> emulator_words(const Machine& machine);

// The Arm cores that the installed QEMU has, in alphabetical order.
std::vector<std::string> available_cores();
// "qemu-aarch64 version 7.2.0"
std::string emulator_version();

}  // namespace assay
