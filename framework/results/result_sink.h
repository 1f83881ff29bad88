#pragma once

#include <cstddef>

#include "framework/results/results.h"

namespace assay {

// Where the results of a run go. One thread at a time may call it.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // A sink may mark the result, as a known failure is marked, for whoever sees it next.
  virtual void add(Result& /*result*/) {}
  // For a task that was measured again. `number` counts the calls of add, from 0.
  virtual void replace(size_t /*number*/, Result& /*result*/) {}
  // A device that kernels run on, or more about one that is known by that name.
  virtual void describe(const DeviceInfo& /*device*/) {}
  // How much of the run is done, from 0 to 1.
  virtual void advance(double /*share*/) {}
  // No more results will come.
  virtual void finish() {}
};

}  // namespace assay
