#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "validation/fuzzing/known_paths.h"
#include "validation/fuzzing/mutation.h"

namespace assay {

// What a kernel did with a case on which it did not fail.
struct Reaction {
  bool accepted = false;
  std::vector<protocol::Trace> traces = {};
};

// The cases that are worth editing further for one kernel in one dtype.
class Corpus {
 public:
  // Whether the case took a new path through the kernel's code. If so, it is kept.
  bool learn(const Case& test_case, int generation, const Reaction& reaction);

  // A hint or a fill that has not been tried, or a case to edit at random. Nothing where a starting
  // point is the better parent. It leaves the lightest start, the cap and the seed unset.
  std::optional<Mutation> suggest(double cap, Random& random);
  // Suggests the mutation's hint again once the cap is higher.
  void postpone(const Mutation& mutation) { postponed_.push_back(mutation); }

  // Higher for a kernel that has untried hints, or has lately taken new paths.
  double promise() const;

 private:
  KnownPaths& paths_like(const Case& test_case);
  struct Entry {
    std::shared_ptr<const Parent> parent;
    double weight;
    double spent;  // the weight of its children, roughly
  };

  void add_entry(const Case& test_case, const Reaction& reaction);
  void add_other_fills(const Case& test_case);
  std::shared_ptr<const Parent> accepted_parent(Random& random);
  void remember(const Case& test_case, int generation);
  static std::shared_ptr<const Parent> least_used(std::vector<Entry>& entries, Random& random);

  KnownPaths paths_;
  // Apart, since each lead is followed once, and from an empty case it would show no fault.
  KnownPaths paths_of_empty_cases_;
  std::vector<Entry> accepted_;
  std::vector<Entry> declined_;  // these lead into a narrow domain, or into another part of it
  // The last that it accepted, which keep the draws in its domain even with no trace.
  std::deque<std::shared_ptr<const Parent>> recent_;
  AcceptedKnobs domain_;
  double declined_share_ = 0;  // of late
  std::deque<Mutation> untried_;
  std::deque<Mutation> postponed_;
  int64_t cases_since_news_ = 0;
};

}  // namespace assay
