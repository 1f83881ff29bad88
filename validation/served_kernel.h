// A kernel that is checked a case at a time, as `assay validate` would check it on them all.
#pragma once

#include "validation/kernel_state.h"

namespace assay {

class ServedKernel {
 public:
  // Throws InputError.
  ServedKernel(const Selection& selection, const ExplainOptions& explain,
               const Catalogue& catalogue);

  CaseResults check(const TestCase& test_case, CaseSource source);

  // Lets go of its workers. With `hands_on`, one that has seen no failure is left to the next
  // kernel that starts or resumes.
  void pause(bool hands_on);
  void resume();

 private:
  KernelRunner runner_;
  ResultSink no_sink_;
  Validator validator_;
  int failed_cases_ = 0;
  bool worker_has_seen_failure_ = false;
};

}  // namespace assay
