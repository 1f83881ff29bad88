// The command line that starts a worker: directly, under QEMU or Oclgrind, or through a launcher.
// Each function throws InputError, naming the package, if something that it needs is missing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/backend/child_process.h"

namespace assay {

ProcessCommand native_command(const BackendOptions& options);
ProcessCommand emulated_command(const BackendOptions& options, const std::string& architecture,
                                const std::string& cpu);
ProcessCommand launcher_command(const BackendOptions& options);
// The same worker, with Oclgrind for its only OpenCL device.
ProcessCommand under_oclgrind(ProcessCommand command);

// The cores that QEMU can emulate for a 64-bit program.
std::vector<std::string> emulated_cpus();
// "qemu-aarch64 version 7.2.0"
std::string emulator_version();

// Splits at blanks, minding quotes and backslashes as a shell does. Nothing is expanded but ~/.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace assay
