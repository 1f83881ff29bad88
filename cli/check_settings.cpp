#include "cli/check_settings.h"

#include <sched.h>

#include <filesystem>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace

CheckSettings::CheckSettings() : jobs(usable_cores()) {}

std::vector<Option> CheckSettings::options() {
  std::vector<Option> all = selection.options();
  for (Option& option : log.options()) all.push_back(std::move(option));
  all.insert(all.end(),
             {
                 {.name = "--jobs",
                  .value = &jobs,
                  .help = "Cases at a time (all cores)",
                  .positive = true},
                 {.name = "--timeout",
                  .value = &validation.check.timeout_seconds,
                  .help = "Seconds after which a kernel has hung (60)",
                  .positive = true},
                 {.name = "--threads",
                  .value = &validation.check.threads,
                  .help = "Threads that a kernel may use (3)",
                  .positive = true},
                 {"--sanitize", &selection.backends.sanitize, "Run OpenCL kernels under Oclgrind"},
                 {"--shrink", &validation.shrink_seconds,
                  "Seconds to spend on shrinking each kernel's failures (10)"},
                 {"--dump", &validation.dump_folder,
                  "Save the tensors of failures in this folder, as .npy"},
             });
  return all;
}

ValidationOptions CheckSettings::validation_options(const Program& program) const {
  ValidationOptions options = validation;
  options.check.seed = selection.seed;
  options.kernel_globs = selection.kernels;
  options.require_supported = selection.require_supported;
  options.command = program.name + " validate";

  const CheckOptions defaults;
  if (options.check.timeout_seconds != defaults.timeout_seconds) {
    options.repro_flags += fmt::format(" --timeout {}", options.check.timeout_seconds);
  }
  if (options.check.threads != defaults.threads) {
    options.repro_flags += fmt::format(" --threads {}", options.check.threads);
  }
  if (!selection.max_memory.empty()) {
    options.repro_flags += " --max-memory " + shell_quoted(selection.max_memory);
  }
  if (!options.dump_folder.empty()) {
    std::error_code reported_below;
    std::filesystem::create_directories(options.dump_folder, reported_below);
    require_writable(options.dump_folder + "/case.txt");
  }
  return options;
}

}  // namespace assay
