// One device's ceilings, each measured when it is first needed, and kept between runs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "benchmark/ceiling_probes.h"
#include "benchmark/limit.h"
#include "framework/support/stopwatch.h"
#include "validation/task.h"

namespace assay {

enum class CeilingSource : uint8_t { cached, measure, none };

// The device that a task's kernel runs on, which may be the host.
const DeviceInfo& device_of(const Task& task);

class MeasuredCeilings : public Ceilings {
 public:
  // Those of the task's device, on the task's threads.
  MeasuredCeilings(const Task& task, BackendOptions options, CeilingSource source);

  std::vector<CacheLevel> caches() override;
  double rate(const std::string& name) override;

  // For a ceiling that a kernel has beaten: measures it for longer, and keeps the better figure.
  // False if that has been done a few times already, and only a moment ago.
  bool measure_again(const std::string& name);
  // Ends the probes' worker, which holds much memory, until it is needed again.
  void rest() { probes_.reset(); }

  // With the ceilings that have been asked for.
  DeviceInfo described() const;

 private:
  struct Doubts {
    int count = 0;
    Stopwatch since_last;
  };

  CeilingProbes& probes();
  const std::vector<CacheLevel>& reported_caches();
  // A figure is a rate, or the size of a cache that the system does not report.
  double figure(const std::string& name);
  Figure measure(const std::string& name, double seconds);
  Figure run_probes(const std::string& name, double seconds);
  uint64_t footprint_past_caches();
  std::optional<uint64_t> footprint_in_cache(const std::string& name);
  std::string key_for(const std::string& name);
  // Keeps the better of a new figure and an earlier one.
  void keep(const std::string& name, Figure measured, double earlier);

  DeviceInfo device_;
  // A device that is the host's own processor gets the host's probes, on all of its cores.
  bool is_host_processor_;
  std::string target_;
  std::string architecture_;
  int threads_;
  BackendOptions options_;
  CeilingSource source_;

  std::unique_ptr<CeilingProbes> probes_;
  std::optional<std::vector<CacheLevel>> reported_caches_;
  std::vector<CacheLevel> caches_;
  std::map<std::string, double> figures_;
  std::map<std::string, std::string> failures_;  // why each could not be measured
  std::map<std::string, Doubts> doubts_;
  bool can_store_ = true;
};

}  // namespace assay
