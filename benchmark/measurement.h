#pragma once

#include <cstdint>
#include <vector>

#include "framework/protocol/messages.h"
#include "validation/task.h"
#include "validation/verdict.h"

namespace assay {

// What was measured of one kernel on one case.
struct Measurement {
  Verdict verdict;
  Tuning tuning = {};
  std::vector<double> samples_ns = {};
  std::vector<double> wall_samples_ns = {};
  std::vector<double> load_samples_ns = {};
  std::vector<double> store_samples_ns = {};
  std::vector<double> python_samples_ns = {};
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  protocol::TimingStarted started = {};

  bool passed() const { return verdict.status == Status::pass; }
  // A vacuous check would have passed a kernel that does no work, so it vouches for no time.
  bool has_figures() const { return passed() && !verdict.vacuous; }
  bool declined() const { return verdict.status == Status::unsupported; }
};

// Two measurements of one task as one: the samples of both, or else the first without figures.
Measurement combined(const Measurement& earlier, Measurement later);

Result measured_result(const Task& task, const Case& fitted, const Measurement& measured);

}  // namespace assay
