#include "benchmark/timing_session.h"

#include <algorithm>
#include <cmath>

#include "framework/backend/call_spec.h"
#include "framework/support/stopwatch.h"
#include "framework/support/text.h"
#include "validation/size_class.h"
#include "validation/withholding.h"

namespace assay {
namespace {

// One run under QEMU, from rates that it reaches on a desktop core. It depends on the case alone,
// so that every machine leaves out the same ones.
double emulated_seconds(const Case& test_case) {
  const double flops_per_second = is_float(case_dtype(test_case)) ? 1.5e8 : 1e9;
  constexpr double bytes_per_second = 1e8;
  const Cost cost = case_cost(test_case);
  return cost.flops / flops_per_second + cost.bytes / bytes_per_second;
}

// GPU drivers often report a smaller cache than the last level.
uint64_t bytes_past_cache(const DeviceInfo& device) {
  const uint64_t least_bytes = (device.kind == "gpu" ? 128 : 32) << 20;
  return std::clamp<uint64_t>(2 * device.cache_bytes, least_bytes, 1 << 30);
}

// A verdict on a task that is not to be started.
std::optional<Verdict> reason_to_omit(const Task& task, const Case& fitted) {
  const double estimate = emulated_seconds(fitted);
  const double limit = task.settings->emulated_limit_seconds;
  if (task.backend->is_emulated() && estimate > limit) {
    return Verdict{.status = Status::unsupported,
                   .message = fmt::format("left out: a run would take about {:.3g} s to emulate, "
                                          "and --emulated-limit is {:g}",
                                          estimate, limit),
                   .omission = Omission::too_slow_to_emulate};
  }
  std::string reason = reason_to_withhold(fitted, contract_of(task.kernel_info()));
  if (reason.empty()) return std::nullopt;
  return Verdict{Status::unsupported, std::move(reason)};
}

// Each request to the worker costs a round trip, and puts off the next look at the samples.
size_t batch_size(double sample_ns, const SamplingOptions& options, bool cold, size_t taken) {
  if (options.repetitions > 0) {
    const auto fitting = static_cast<size_t>(std::clamp(1e8 / sample_ns, 1.0, 50.0));
    return std::min(fitting, options.repetitions - taken);
  }
  const double most = cold ? 5 : 30;
  return static_cast<size_t>(std::clamp(3e7 / sample_ns, 1.0, most));
}

// Of a nondeterministic kernel, whose every output needs a judgement of its own.
uint32_t most_outputs_to_judge(SizeClass size) {
  if (size <= SizeClass::cheap) return 32;
  return size <= SizeClass::small ? 4 : 2;
}

}  // namespace

void TimingSession::drop_figures(Verdict verdict) {
  // A faulty kernel may have written to them.
  if (is_failure(verdict.status)) worker_.drop_pools();
  measurement_ = {.verdict = std::move(verdict), .tuning = measurement_.tuning};
}

template <typename Step>
void TimingSession::attempt(Step step) {
  if (!going()) return;
  try {
    step();
  } catch (const BackendLost& lost) {
    drop_figures({.status = lost.status, .message = lost.what(), .backend_lost = true});
  } catch (const WorkerFault& fault) {
    drop_figures({fault.status, fault.what()});
  }
}

TimingSession::TimingSession(const TunedKernel& kernel, Workload& workload)
    : worker_(kernel.worker), task_(kernel.task), workload_(workload) {
  if (std::optional<Verdict> omitted = reason_to_omit(task_, workload.fitted())) {
    measurement_.verdict = std::move(*omitted);
    return;
  }
  const Job job{.kernel = task_.kernel,
                .test_case = &workload.fitted(),
                .threads = task_.settings->threads,
                .timeout_seconds = task_.settings->timeout_seconds};
  if (std::optional<std::string> reason = worker_.reason_to_spare(job)) {
    measurement_.verdict = {Status::unsupported, std::move(*reason)};
    return;
  }
  start(task_.tuning);
  if (measurement_.declined() && kernel.falls_back && !task_.tuning.empty()) start({});
}

void TimingSession::start(Tuning tuning) {
  const Backend& backend = *task_.backend;
  const TaskSettings& settings = *task_.settings;
  const Case& fitted = workload_.fitted();
  const InputPools& pools = workload_.pools(contract());
  const SizeClass size = size_class(fitted);
  protocol::StartTiming request{.call = call_spec(fitted, task_.kernel, settings.threads, tuning),
                                .seed = settings.seed,
                                .most_checked_outputs = most_outputs_to_judge(size),
                                .wants_quickest = size <= SizeClass::cheap};
  if (settings.cold && !counts()) request.cold_bytes = bytes_past_cache(backend.hardware());
  double timeout_seconds = timeout_for(task_.kernel_info(), settings.timeout_seconds);
  if (backend.is_emulated()) timeout_seconds += std::floor(4 * emulated_seconds(fitted));

  measurement_ = {.tuning = std::move(tuning)};
  attempt(
      [&] { measurement_.started = worker_.start_timing(request, pools.data(), timeout_seconds); });
}

uint32_t TimingSession::most_runs_per_sample() const {
  const KernelInfo& kernel = task_.kernel_info();
  // A cold run needs a sweep of the caches before it, and a kernel's own layout a load.
  if (task_.settings->cold || kernel.own_layout) return 1;
  return kernel.target.uses_device ? 200 : 1'000'000;
}

int TimingSession::pin(int wanted) {
  const bool has_one_thread = task_.settings->threads == 1 && !task_.backend->device;
  int core = wanted;
  if (has_one_thread) attempt([&] { core = worker_.pin({.core = wanted}); });
  return core;
}

void TimingSession::calibrate(double sample_ns) {
  const double most_runs = most_runs_per_sample();
  const double warm_up_ns = 10 * sample_ns;
  const Stopwatch stopwatch;
  run_ns_ = HUGE_VAL;
  for (int round = 0; going(); ++round) {
    // One sample will do for a long kernel. A short one's first may have been held up.
    const int rounds_needed = run_ns_ > 5 * warm_up_ns ? 1 : 3;
    if (round >= rounds_needed && stopwatch.nanoseconds() >= warm_up_ns) return;
    attempt([&] {
      const protocol::Sample sample = worker_.take_samples({.runs = runs_per_sample_}).front();
      run_ns_ = std::clamp(sample.ns, 0.1, run_ns_);
      runs_per_sample_ = static_cast<uint32_t>(std::clamp(sample_ns / run_ns_, 1.0, most_runs));
    });
  }
}

std::span<const double> TimingSession::take(size_t count) {
  attempt([&] {
    const protocol::TakeSamples request{.count = static_cast<uint32_t>(count),
                                        .runs = runs_per_sample_};
    for (const protocol::Sample& sample : worker_.take_samples(request)) {
      measurement_.samples_ns.push_back(sample.ns);
      measurement_.wall_samples_ns.push_back(sample.wall_ns);
      measurement_.load_samples_ns.push_back(sample.load_ns);
      measurement_.store_samples_ns.push_back(sample.store_ns);
      measurement_.python_samples_ns.push_back(sample.python_ns);
    }
  });
  if (!going()) return {};
  return std::span(measurement_.samples_ns).last(count);
}

void TimingSession::count_events() {
  attempt([&] {
    const protocol::TakeSamples request{.runs = runs_per_sample_, .count_events = true};
    const protocol::Sample sample = worker_.take_samples(request).front();
    measurement_.instructions = sample.instructions;
    measurement_.cycles = sample.cycles;
  });
}

Measurement TimingSession::finish() {
  attempt([&] {
    TimedOutputs outputs = worker_.finish_timing(workload_.fitted().signature.outputs);
    measurement_.verdict = workload_.judge(contract(), std::move(outputs));
    if (!measurement_.has_figures()) drop_figures(measurement_.verdict);
  });
  return measurement_;
}

Measurement measure_alone(const TunedKernel& kernel, Workload& workload,
                          const SamplingOptions& options) {
  // Long beside the clock's step, and short beside the scheduler's.
  constexpr double least_sample_ns = 1e6;
  const Task& task = kernel.task;
  TimingSession session(kernel, workload);
  if (session.counts()) {
    session.count_events();
    return session.finish();
  }
  session.calibrate(std::max(least_sample_ns, options.least_seconds * 1e9 / 500));
  const bool may_have_counters =
      !task.kernel_info().target.uses_device && !task.backend->is_emulated();
  if (may_have_counters) session.count_events();

  StoppingRule rule(options);
  const Stopwatch stopwatch;
  for (size_t taken = 0; session.going() && !rule.is_finished(stopwatch.seconds());) {
    const size_t count = batch_size(session.sample_ns(), options, task.settings->cold, taken);
    for (const double nanoseconds : session.take(count)) rule.add_measurement(nanoseconds);
    taken += count;
  }
  return session.finish();
}

}  // namespace assay
