// Which cases a run has.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "datasets/generation/generation.h"
#include "datasets/inputs.h"
#include "datasets/registry.h"
#include "datasets/shards.h"

namespace assay {

struct CaseSelection {
  std::vector<std::string> inputs = {};
  std::vector<std::string> suites = {};
  std::vector<std::string> lines = {};
  std::vector<std::string> ops = {};  // globs
  std::vector<std::string> dtypes = {};
  std::string filter = {};
  Shard shard = {};
  uint64_t max_memory = default_max_memory;
  std::vector<std::string> dims = {};  // NAME=N
  std::string retype = {};
  bool weights = false;
  Generation generation = {};
  int64_t drawn = 0;  // so many cases of real layers' sizes

  // Whether the user gave cases, rather than a suite.
  bool names_cases() const { return !inputs.empty() || !lines.empty(); }
  bool needs_default_suite() const { return suites.empty() && !names_cases() && drawn == 0; }
  bool is_narrowed() const { return !ops.empty() || !dtypes.empty() || !filter.empty(); }
  // These throw InputError.
  DTypeSet wanted_dtypes() const;
  ReadOptions read_options(const Catalogue& catalogue) const;
};

// What a line without `fill=` stands for.
enum class Fills : uint8_t { every, first, unset };

// How a run's cases are fitted to its kernels. Any of these may be empty.
struct Tailoring {
  // Gives the cases that are made for them, beyond those that its suites have for any.
  std::function<std::vector<Case>(std::span<const Case> suite_cases, Purpose)> cases = {};
  // If the user chose kernels: their ops, and whether one of them would be offered a case.
  std::set<std::string> ops = {};
  std::function<bool(const Case&)> is_offered = {};
};

// The cases after every filter and the shard. `default_suite` is taken if none are named. Their
// outputs are not yet fitted. Throws InputError if nothing is selected, before sharding.
CaseList select_cases(const CaseSelection& selection, const Registry& registry, Fills fills,
                      const Tailoring& tailoring = {},
                      const std::string& default_suite = "precommit");

}  // namespace assay
