#pragma once

#include <cstdint>
#include <vector>

#include "framework/protocol/messages.h"
#include "validation/task.h"
#include "validation/verdict.h"

namespace assay {

// What was measured of one kernel on one case. It has figures only if the verdict is a pass.
struct Measurement {
  Verdict verdict;
  Tuning tuning = {};
  std::vector<double> samples_ns = {};
  std::vector<double> wall_samples_ns = {};
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  protocol::TimingStarted started = {};

  bool passed() const { return verdict.status == Status::pass; }
  bool declined() const { return verdict.status == Status::unsupported; }
};

// Two measurements of one task as one: the samples of both, or else the first failure.
Measurement combined(const Measurement& earlier, Measurement later);

Result measured_result(const Task& task, const Case& fitted, const Measurement& measured);

}  // namespace assay
