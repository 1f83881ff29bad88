// How near each timed result comes to the limit of its device.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "benchmark/measured_ceilings.h"
#include "framework/results/result_sink.h"
#include "validation/task.h"

namespace assay {

class Rooflines {
 public:
  Rooflines(BackendOptions options, CeilingSource source)
      : options_(std::move(options)), source_(source) {}

  // Gives a timed result its limit and its share of it. A note says why if it is above the limit,
  // or has none. The sink learns of the ceilings.
  void place(const Task& task, Result& result, ResultSink& sink);

 private:
  BackendOptions options_;
  CeilingSource source_;
  std::map<std::pair<std::string, int>, MeasuredCeilings> devices_;  // by name and threads
};

}  // namespace assay
