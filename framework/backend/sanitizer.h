#pragma once

#include <span>
#include <string>
#include <string_view>

namespace assay {

// A tool that runs a worker and checks each access that its kernels make.
struct Sanitizer {
  std::string_view name;
  std::string_view target;  // the name of the target whose kernels it checks
  std::string_view program;
  std::string_view how_to_get;
  std::span<const std::string_view> arguments;
  // The device that it offers in place of the real ones, if it is a simulator.
  std::string_view device;
  // Whether a finding may come of what the worker ran earlier, so that only a new one can tell.
  bool (*is_doubtful)(std::string_view finding) = nullptr;
  // For one that only prints its findings: the first in what a worker printed, or "".
  std::string (*first_finding)(std::string_view printed) = nullptr;
  // Another tool of its family, for faults of other kinds.
  const Sanitizer* next = nullptr;
};

// Each is null where there is none.
const Sanitizer* sanitizer_for_target(std::string_view target);
const Sanitizer* sanitizer_named(std::string_view name);

}  // namespace assay
