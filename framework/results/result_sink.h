#pragma once

#include <cstddef>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// Where the results of a run go. One thread at a time may call it, but for `mark` and `keep`.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // The work that is to have results. Whatever has none in the end is missing.
  virtual void expect(const std::vector<Missing>& /*planned*/) {}
  // Sets `known` on a failure that is accepted.
  virtual void mark(Result& /*result*/) const {}
  // Saves a result as soon as it exists, in case the process is killed. `add` follows in its turn.
  virtual void keep(const Result& /*result*/) {}
  // A sink may mark the result for whoever sees it next.
  virtual void add(Result& /*result*/) {}
  // For a task that was measured again. `number` counts the calls of add, from 0.
  virtual void replace(size_t /*number*/, Result& /*result*/) {}
  // Work that will have no result, and why.
  virtual void miss(const Missing& /*work*/) {}
  // A device that kernels run on, or more about one that is known by that name.
  virtual void describe(const DeviceInfo& /*device*/) {}
  // How much of the run is done, from 0 to 1.
  virtual void advance(double /*share*/) {}
  // No more results will come.
  virtual void finish() {}

  // For a result whose turn it is already.
  void keep_and_add(Result& result) {
    mark(result);
    keep(result);
    add(result);
  }
};

}  // namespace assay
