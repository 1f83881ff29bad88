// NVIDIA's compute-sanitizer, which checks the accesses of CUDA kernels on the device itself. It
// runs one tool at a time.
#pragma once

#include <string>
#include <string_view>

#include "framework/backend/sanitizer.h"
#include "framework/support/text.h"

namespace assay::compute_sanitizer {

inline std::string first_finding(std::string_view printed) {
  constexpr std::string_view mark = "========= ";
  std::string finding;
  for (const std::string_view line : split(printed, '\n')) {
    if (!line.starts_with(mark) || line.size() == mark.size()) continue;
    finding += finding.empty() ? "compute-sanitizer: " : "\n";
    finding += line.substr(mark.size());
  }
  return finding;
}

// Its own output would be taken for the worker's. Libraries make calls that fail on purpose.
// PyTorch's cache of memory would hide the ends of a kernel's own tensors.
#define ASSAY_SHARED_ARGUMENTS                                                                  \
  "--log-file", "/dev/stderr", "--print-limit", "1", "--show-backtrace", "no",                  \
      "--report-api-errors", "no", "--destroy-on-device-error", "kernel", "--target-processes", \
      "all", "env", "ASSAY_COMPUTE_SANITIZER=1", "PYTORCH_NO_CUDA_MEMORY_CACHING=1"
inline constexpr std::string_view memcheck_arguments[] = {"--tool", "memcheck",
                                                          ASSAY_SHARED_ARGUMENTS};
inline constexpr std::string_view racecheck_arguments[] = {"--tool", "racecheck",
                                                           ASSAY_SHARED_ARGUMENTS};
#undef ASSAY_SHARED_ARGUMENTS

constexpr Sanitizer tool(std::span<const std::string_view> arguments, const Sanitizer* next) {
  return {.name = "compute-sanitizer",
          .target = "cuda",
          .program = "compute-sanitizer",
          .how_to_get = "it comes with the CUDA toolkit, whose bin folder must be on the PATH",
          .arguments = arguments,
          .first_finding = first_finding,
          .next = next};
}

inline constexpr Sanitizer racecheck = tool(racecheck_arguments, nullptr);
inline constexpr Sanitizer memcheck = tool(memcheck_arguments, &racecheck);

}  // namespace assay::compute_sanitizer
