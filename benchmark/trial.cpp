#include "benchmark/trial.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "framework/backend/call_spec.h"
#include "framework/support/statistics.h"
#include "framework/support/text.h"

namespace assay {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// One run under QEMU, from rates that it reaches on a desktop core. It depends on the case alone,
// so that every machine leaves out the same ones.
double emulated_seconds(const Case& test_case) {
  const Cost cost = case_cost(test_case);
  return cost.flops / (is_float(case_dtype(test_case)) ? 1.5e8 : 1e9) + cost.bytes / 1e8;
}

// GPU drivers often report a smaller cache than the last level.
uint64_t bytes_past_cache(const DeviceInfo& device) {
  return std::clamp<uint64_t>(2 * device.cache_bytes, (device.kind == "gpu" ? 128 : 32) << 20,
                              1 << 30);
}

bool is_well_known(std::span<const double> samples) {
  constexpr double tight_interval = 0.02;
  const Interval interval = median_interval(samples);
  return interval.high - interval.low <= tight_interval * median(samples);
}

void sample_adaptively(Trial& trial, const TimingOptions& options) {
  // A rank test between two runs needs ten, which only the slowest kernels are spared.
  constexpr size_t enough_for_a_test = 10;
  constexpr size_t fewest = 3;
  constexpr size_t most = 500;
  const Clock::time_point start = Clock::now();
  const std::vector<double>& samples = trial.so_far().samples_ns;
  while (trial.going()) {
    const double seconds = seconds_since(start);
    const bool spent = seconds >= options.budget_seconds || samples.size() >= most;
    if (seconds >= options.least_seconds &&
        (samples.size() >= enough_for_a_test
             ? spent || is_well_known(samples)
             : samples.size() >= fewest && seconds >= 20 * options.budget_seconds)) {
      return;
    }
    trial.take(
        static_cast<size_t>(std::clamp(3e7 / trial.sample_ns(), 1.0, options.cold ? 5.0 : 30.0)));
  }
}

void sample_exactly(Trial& trial, size_t count) {
  const auto batch = static_cast<size_t>(std::clamp(1e8 / trial.sample_ns(), 1.0, 50.0));
  for (; count > 0 && trial.going(); count -= std::min(count, batch))
    trial.take(std::min(count, batch));
}

}  // namespace

void apply(const Measurement& measured, const Case& fitted, const KernelInfo& kernel,
           Result& result) {
  apply(measured.verdict, result);
  result.tuning = named_tuning(kernel, measured.tuning);
  if (result.status != Status::pass) return;
  const Cost cost = case_cost(fitted);
  result.flops = cost.flops;
  result.bytes = cost.bytes;
  result.samples_ns = measured.samples_ns;
  result.median_ns = median(measured.samples_ns);
  result.instructions = measured.instructions;
  result.cycles = measured.cycles;
  result.workspace_bytes = measured.started.workspace_bytes;
  result.device_bytes = measured.started.device_bytes;
  if (measured.samples_ns.empty()) return;
  result.prepare_ns = measured.started.prepare_ns;
  if (kernel.target.uses_device) result.wall_ns = median(measured.wall_samples_ns);
}

template <typename Step>
void Trial::attempt(Step step) {
  if (!going()) return;
  try {
    step();
  } catch (const WorkerFault& fault) {
    measurement_ = {.verdict = {fault.status, fault.what()}, .tuning = measurement_.tuning};
  }
}

Trial::Trial(const Contestant& contestant, Workload& workload, const TimingOptions& options)
    : contestant_(contestant), workload_(workload), options_(options) {
  const Case& fitted = workload.fitted();
  const double estimate = emulated_seconds(fitted);
  if (contestant.timer.backend().is_emulated() && estimate > options.emulated_limit_seconds) {
    measurement_.left_out = true;
    measurement_.verdict = {Status::unsupported,
                            fmt::format("left out: a run would take about {:.3g} s to emulate, and "
                                        "--emulated-limit is {:g}",
                                        estimate, options.emulated_limit_seconds)};
    return;
  }
  if (std::string reason = reason_to_withhold(fitted, Terms(contestant.info())); !reason.empty()) {
    measurement_.verdict = {Status::unsupported, std::move(reason)};
    return;
  }
  measurement_.tuning = contestant.tuning;
  attempt([&] { start(); });
  if (measurement_.verdict.status == Status::unsupported && !contestant.tuning.empty() &&
      contestant.falls_back) {
    measurement_ = {};
    attempt([&] { start(); });
  }
}

void Trial::start() {
  const Backend& backend = contestant_.timer.backend();
  const Case& fitted = workload_.fitted();
  const protocol::StartTiming request{
      call_spec(fitted, contestant_.kernel, options_.threads, measurement_.tuning),
      options_.cold && !counts() ? bytes_past_cache(backend.hardware()) : 0};
  const double emulation = backend.is_emulated() ? 4 * emulated_seconds(fitted) : 0;
  measurement_.started = contestant_.timer.start_timing(
      request, workload_.expectation(Terms(contestant_.info())).inputs(),
      timeout_for(contestant_.info(), options_.timeout_seconds) + std::floor(emulation));
}

void Trial::calibrate(double sample_ns) {
  // A cold run needs a sweep of the caches before it, and a kernel's own layout a load.
  const bool single = options_.cold || contestant_.info().own_layout;
  const double most_runs = single ? 1 : contestant_.info().target.uses_device ? 200 : 1e6;
  const double warm_up_seconds = 10 * sample_ns * 1e-9;
  const Clock::time_point start = Clock::now();
  run_ns_ = HUGE_VAL;
  // One sample will do for a long kernel. A short one's first may have been held up.
  for (int round = 0; going(); ++round) {
    const bool known = round >= 3 || (round > 0 && run_ns_ > 5 * warm_up_seconds * 1e9);
    if (known && seconds_since(start) >= warm_up_seconds) return;
    attempt([&] {
      run_ns_ =
          std::clamp(contestant_.timer.take_samples({1, runs_per_sample_})[0].ns, 0.1, run_ns_);
      runs_per_sample_ = static_cast<uint32_t>(std::clamp(sample_ns / run_ns_, 1.0, most_runs));
    });
  }
}

double Trial::take(size_t count) {
  double least = HUGE_VAL;
  attempt([&] {
    for (const protocol::Sample& sample :
         contestant_.timer.take_samples({static_cast<uint32_t>(count), runs_per_sample_})) {
      measurement_.samples_ns.push_back(sample.ns);
      measurement_.wall_samples_ns.push_back(sample.wall_ns);
      measurement_.runs += runs_per_sample_;
      least = std::min(least, sample.ns);
    }
  });
  return least;
}

void Trial::count_events() {
  attempt([&] {
    const protocol::Sample sample = contestant_.timer.take_samples({1, runs_per_sample_, true})[0];
    measurement_.instructions = sample.instructions;
    measurement_.cycles = sample.cycles;
  });
}

Measurement Trial::finish() {
  attempt([&] {
    const std::vector<Tensor> outputs =
        contestant_.timer.finish_timing(workload_.fitted().signature.outputs);
    measurement_.verdict = workload_.expectation(Terms(contestant_.info())).judge(outputs);
    measurement_.verdict.evidence.reset();
    if (!going()) measurement_ = {.verdict = measurement_.verdict, .tuning = measurement_.tuning};
  });
  return measurement_;
}

Measurement measure(const Contestant& contestant, Workload& workload,
                    const TimingOptions& options) {
  // Long beside the clock's step, and short beside the scheduler's.
  constexpr double sample_ns = 1e6;
  Trial trial(contestant, workload, options);
  if (trial.counts()) {
    trial.count_events();
    return trial.finish();
  }
  trial.calibrate(std::max(sample_ns, options.least_seconds * 1e9 / 500));
  if (contestant.info().target.uses_device == false && !contestant.timer.backend().is_emulated()) {
    trial.count_events();
  }
  if (options.repetitions > 0) {
    sample_exactly(trial, options.repetitions);
  } else {
    sample_adaptively(trial, options);
  }
  return trial.finish();
}

}  // namespace assay
