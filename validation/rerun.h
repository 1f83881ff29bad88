// --rerun-failed: what an earlier run left open, under the conditions that it had.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "validation/open_work.h"
#include "validation/selection.h"

namespace assay {

class Rerun {
 public:
  // Throws InputError if a backend is not there, unless the user has chosen others.
  Rerun(const std::vector<OpenWork>& open, const Selection& selection, bool user_gave_threads,
        const Registry& registry);
  Rerun(const Rerun&) = delete;
  Rerun& operator=(const Rerun&) = delete;

  const Backends& backends() const { return backends_; }
  const Plan& plan() const { return plan_; }
  const Replays& replays() const { return replays_; }

 private:
  using Place = std::tuple<std::string, std::string, std::string, bool>;

  bool is_selected(const OpenWork& work) const;
  void start_backend(const OpenWork& work);
  const TaskSettings& settings_for(const OpenWork& work);
  TaskGroup group_for(const OpenWork& work, const Case& test_case);
  void add_replays(const OpenWork& work, const TaskGroup& group);

  const Selection& selection_;
  const bool user_gave_threads_;
  const Registry& registry_;
  const TuningCache tunings_;
  Backends backends_;
  std::map<Place, size_t> places_;  // in backends_
  std::map<std::pair<int, bool>, TaskSettings> settings_;
  Plan plan_;
  Replays replays_;
};

}  // namespace assay
