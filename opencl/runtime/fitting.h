// Fits a case's plan to the device.
//
// A kernel's own limits are known only once it is built, and its sizes are often compiled in. So a
// prepare step plans within limits_of(), which are the device's at first. A Kernel that turns out
// to allow less throws Misfit, and the step starts again with tighter limits. Every case starts
// from the device's, so that its plan, and with it its rounding, depends on no earlier case.
#pragma once

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

const Limits& limits_of(const Call& call);

// While it lives, it holds what limits_of() gives.
class Fitting {
 public:
  explicit Fitting(const Call& call);
  Fitting(const Fitting&) = delete;
  Fitting& operator=(const Fitting&) = delete;
  ~Fitting();

  // Declines the case if there is nothing left to give up.
  void tighten(const Misfit& misfit);

 private:
  Limits limits_;
};

// The prepare step that repeats `prepare` until its plan fits.
template <typename Prepare>
auto fitted(Prepare prepare) {
  return [prepare](const Call& call) {
    Fitting fitting(call);
    while (true) {
      try {
        return prepare(call);
      } catch (const Misfit& misfit) {
        fitting.tighten(misfit);
        call.report_workspace(0);
      }
    }
  };
}

}  // namespace assay::opencl
