// Each device's limits, and how near a result comes to them.
#pragma once

#include <map>
#include <string>

#include "framework/results/result_sink.h"
#include "validation/task.h"

namespace assay {

enum class CeilingSource : uint8_t { cached, measure, none };

// The memory and f32 multiply-add ceilings of the device that a task runs on, or of its host on the
// task's threads. They are found when the first kernel has been timed there.
class Rooflines {
 public:
  Rooflines(BackendOptions options, CeilingSource source)
      : options_(std::move(options)), source_(source) {}

  // Gives a timed result its share of the limit, and above the limit the likely cause. The sink
  // learns of each device's ceilings.
  void place(const Task& task, Result& result, ResultSink& sink);

 private:
  // One that cannot be measured stays 0.
  void find_ceilings(const Task& task, DeviceInfo& device) const;

  BackendOptions options_;
  CeilingSource source_;
  std::map<std::string, DeviceInfo> devices_;  // by name
};

}  // namespace assay
