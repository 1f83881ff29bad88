// --rerun-failed: the cases of an earlier run's failures.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "framework/results/result_sink.h"
#include "validation/selection.h"

namespace assay {

class Rerun {
 public:
  // Throws InputError if the file cannot be read.
  explicit Rerun(const std::string& path);

  bool empty() const { return failures_.empty(); }
  // The emulated cores that the failures were on.
  std::vector<std::string> cores() const;
  // Each case with the seed that it failed under, on the backends where it did. Throws InputError
  // if one of those is not there, unless the user has chosen backends.
  Plan plan(const Selection& selection, const Registry& registry, PlanRequest request) const;
  // False for a kernel that passed the case before, and passes it again.
  bool is_news(const Result& result) const;

 private:
  std::string path_;
  std::vector<Result> failures_;
  std::set<std::string> kernels_and_cases_;
};

// Passes on only the results of a rerun that are news.
class RerunSink : public ResultSink {
 public:
  RerunSink(const Rerun& rerun, ResultSink& next) : rerun_(rerun), next_(next) {}

  void add(Result& result) override {
    if (rerun_.is_news(result)) next_.add(result);
  }
  void advance(double share) override { next_.advance(share); }

 private:
  const Rerun& rerun_;
  ResultSink& next_;
};

}  // namespace assay
