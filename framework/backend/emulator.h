// Running a worker on an emulated core. A function that lacks something throws InputError, which
// says how to get it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/backend/machine.h"

namespace assay {

inline constexpr std::string_view how_to_get_qemu =
    "run scripts/extras, or put conda-forge's qemu-execve-aarch64 on the PATH";

// The root that holds aarch64's C and C++ libraries, on a host of another architecture.
std::string arm_sysroot();
// The machine, with its worker on that core of the newest QEMU that can serve it. Throws
// NotInstalled where there is a QEMU, but none with the core, or with the plugins that count.
// If that QEMU takes no plugins, the machine does not trace blocks.
Machine on_emulated_core(Machine machine, std::string_view core);
// QEMU and its options for such a machine, which a program and its arguments are to follow.
std::vector<std::string> emulator_words(const Machine& machine);

}  // namespace assay
