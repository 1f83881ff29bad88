// What a results file leaves to be checked again.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/backend/tuning.h"
#include "framework/results/results.h"
#include "validation/replays.h"

namespace assay {

struct OpenWork {
  std::string case_line;
  std::string source;
  uint64_t seed = 0;
  std::string backend;
  std::string kernel = {};  // empty for all that take the case
  std::string cpu = {};
  std::string device = {};  // empty for the default
  int check_threads = 0;
  bool sanitized = false;
  bool require_supported = false;
  std::optional<NamedTuning> tuning = {};  // unset for the defaults and the stored one
  bool generated = false;
  std::map<std::string, SpeltReplay> replays = {};  // by kernel
};

// The failures that are not known, the missing results, and the cases of kernels that were never
// really compared. For a failure of no one case, all the cases that it may be about.
std::vector<OpenWork> open_work_of(const Results& run);

}  // namespace assay
