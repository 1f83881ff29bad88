// The lines by which cases are listed and filtered, without making large tensors.
#pragma once

#include <memory>
#include <string>

#include "framework/case/case.h"

namespace re2 {
class RE2;
}

namespace assay {

// Fitting an output's scale takes the inputs, so a large case is left unfitted. Its line gives the
// same case, and is fitted when it runs.
Case fitted_if_small(Case test_case);

// --filter: a regular expression that is searched for in a case's canonical line.
class CaseFilter {
 public:
  // Throws InputError.
  explicit CaseFilter(const std::string& pattern);
  ~CaseFilter();

  // For a case that is too large to fit, any scale after `out=` in the pattern will do.
  bool accepts(const Case& test_case) const;

 private:
  std::unique_ptr<const re2::RE2> pattern_;
  std::unique_ptr<const re2::RE2> pattern_without_scales_;
};

}  // namespace assay
