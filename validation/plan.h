// Everything that a run is to do, decided before it starts.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "datasets/inputs.h"
#include "validation/task.h"

namespace assay {

// Whether the oracle is held to a case's `expect=`, and when that gets a result.
enum class Goldens : uint8_t { unchecked, reported_if_wrong, reported };

struct PlannedCase {
  const Case* test_case;
  Goldens goldens = Goldens::unchecked;
  std::vector<TaskGroup> groups = {};

  bool is_empty() const { return goldens != Goldens::reported && groups.empty(); }
};

// It points to the backends and the settings that it was made from.
struct Plan {
  const TaskSettings* settings;
  std::vector<PlannedCase> cases = {};
  std::vector<Unmapped> unmapped = {};
  std::map<const Sanitizer*, size_t> too_large_for = {};  // groups that run without it
  std::vector<Case> in_other_shards = {};
  std::vector<Case> storage = {};  // of what `cases` point to

  explicit Plan(const TaskSettings& shared) : settings(&shared) {}
  Plan(Plan&&) = default;
};

// Which cases a backend must answer for, if only as `unsupported`.
enum class Coverage : uint8_t {
  every_case,
  its_ops,             // those of an op that it has a selected kernel for
  its_dtypes,          // and of a dtype that such a kernel may accept
  all_but_disclaimed,  // every case, but those of its ops in dtypes that no kernel claims
};

struct PlanRequest {
  const TaskSettings& settings;
  std::span<const Backend> backends;
  const TuningCache& tunings;
  Coverage coverage = Coverage::every_case;
  Goldens goldens = Goldens::unchecked;
  // A case that is too large for a backend's sanitizer goes to its namesake here, if it has one.
  std::span<const Backend> unsanitized = {};
};

Plan make_plan(CaseList cases, const PlanRequest& request);
// One case of such a plan. It points to the case.
PlannedCase plan_case(const Case& test_case, const PlanRequest& request);

bool has_kernel_for(const Backend& backend, const Op& op, std::span<const std::string> globs);

}  // namespace assay
