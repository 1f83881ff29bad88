#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "framework/protocol/messages.h"
#include "validation/fuzzing/hints.h"

namespace assay {

// What may be tried next on a case that took a new path.
struct Leads {
  // Each aims at what no case has done, and no earlier hint has aimed at. Random edits are unlikely
  // to do what the first list does.
  std::vector<Hint> promising = {};
  std::vector<Hint> untried = {};
  // With those that were tried on other cases, in the order of the code.
  std::vector<Hint> all = {};
  // The sizes that the path may depend on.
  std::vector<int64_t> spared = {};
};

// The blocks that one kernel has run, and the outcomes of its comparisons: less, equal or greater.
// An optimizer joins several tests into one branch, so the outcomes of comparisons with constants
// count in threes, as they lie in the code.
class KnownPaths {
 public:
  // Whether the trace holds anything new.
  bool add(const protocol::Trace& trace);
  size_t block_count() const { return blocks_.size(); }
  // For a trace that has been added.
  Leads leads_from(const protocol::Trace& trace, const Case& fitted);

 private:
  // Whether any of them was neither known nor aimed at.
  bool aim_at(const std::vector<uint64_t>& outcomes);
  void follow_constants(const protocol::Trace& trace, const HintMaker& maker, Leads& leads);
  void follow_variables(const protocol::Trace& trace, const HintMaker& maker, Leads& leads);
  void follow_tested_values(const protocol::Trace& trace, const HintMaker& maker, Leads& leads);

  std::unordered_set<uint64_t> blocks_;
  std::unordered_set<uint64_t> outcomes_;
  std::unordered_set<uint64_t> aimed_at_;
};

}  // namespace assay
