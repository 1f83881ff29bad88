#include "benchmark/bench_run.h"

#include <algorithm>

#include "framework/case/case_line.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// A repetition that Google Benchmark asks for adds samples, and never clears a failure.
void merge(const Measurement& earlier, Measurement& later) {
  if (earlier.verdict.status != Status::pass) later = earlier;
  if (later.verdict.status != Status::pass) return;
  for (auto list : {&Measurement::samples_ns, &Measurement::wall_samples_ns}) {
    (later.*list).insert((later.*list).begin(), (earlier.*list).begin(), (earlier.*list).end());
  }
  later.started = earlier.started;
}

}  // namespace

BenchRun::BenchRun(std::vector<Pairing> pairings, BenchOptions options, BenchObserver observer)
    : pairings_(std::move(pairings)), options_(std::move(options)), observer_(std::move(observer)) {
  for (size_t pairing = 0; pairing < pairings_.size(); ++pairing) add_entries(pairing);
}

// Kernels of two builds pair up by name, or whatever their names if each build has only one.
void BenchRun::add_entries(size_t index) {
  const auto& [test_case, backend, baseline] = pairings_[index];
  const std::vector<size_t> kernels =
      candidate_kernels(*backend, *test_case, options_.kernel_globs);
  std::vector<size_t> unpaired;
  if (baseline != nullptr)
    unpaired = candidate_kernels(*baseline, *test_case, options_.kernel_globs);
  const bool only_ones = kernels.size() == 1 && unpaired.size() == 1;
  for (const size_t kernel : kernels) {
    Entry& entry = entries_.emplace_back(Entry{index, kernel, {}});
    for (auto old = unpaired.begin(); old != unpaired.end(); ++old) {
      if (!only_ones && baseline->kernels[*old].name != backend->kernels[kernel].name) continue;
      entry.old_kernel = *old;
      unpaired.erase(old);
      break;
    }
  }
  for (const size_t old : unpaired) entries_.push_back({index, {}, old});
}

void BenchRun::run(const BenchmarkFlags& flags) {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    const auto& [test_case, backend, baseline] = pairings_[entry.pairing];
    const KernelInfo& kernel =
        entry.kernel ? backend->kernels[*entry.kernel] : baseline->kernels[*entry.old_kernel];
    names.push_back(fmt::format("{}{}{}/{}/{}", backend->name,
                                backend->machine.core.empty() ? "" : "@", backend->machine.core,
                                kernel.name, canonical_line(*test_case)));
  }
  run_benchmarks(names, flags, [&](size_t index) {
    FixtureRun done = measure_entry(entries_[index]);
    observer_.advance(static_cast<double>(index + 1) / static_cast<double>(entries_.size()));
    return done;
  });
  if (flags.list_only) return;

  auto first = entries_.begin();
  for (size_t pairing = 0; pairing < pairings_.size() && !interrupted(); ++pairing) {
    const auto last =
        std::find_if(first, entries_.end(), [&](auto& each) { return each.pairing != pairing; });
    const bool filtered_out = flags.filtered && std::none_of(first, last, [](auto& each) {
                                return each.outcome.has_value();
                              });
    if (!filtered_out &&
        std::none_of(first, last, [](auto& each) { return each.result.has_value(); })) {
      record_unsupported({first, last}, pairings_[pairing]);
    }
    first = last;
  }
}

Workload& BenchRun::workload(const Case& test_case) {
  if (current_case_ != &test_case) workload_.emplace(test_case, options_.seed);
  current_case_ = &test_case;
  return *workload_;
}

Contestant BenchRun::contestant(const Backend& backend, size_t kernel, const Case& test_case) {
  return {timers_.try_emplace(&backend, backend).first->second, kernel,
          tunings_.find(backend, backend.kernels[kernel], test_case)};
}

FixtureRun BenchRun::measure_entry(Entry& entry) {
  const FixtureRun cut_short{{.verdict = {Status::unsupported, "interrupted"}}};
  if (interrupted()) return cut_short;
  const auto& [test_case, backend, baseline] = pairings_[entry.pairing];
  const TimingOptions& timing = options_.timing;
  Workload& work = workload(*test_case);
  Duel duel{{.verdict = {Status::unsupported}},
            {.verdict = {Status::unsupported, "there is no such kernel"}}};
  if (entry.kernel && entry.old_kernel) {
    constexpr Pairs usual_pairs{40, 12};
    duel = run_duel(
        contestant(*baseline, *entry.old_kernel, *test_case),
        contestant(*backend, *entry.kernel, *test_case), work, timing,
        timing.repetitions > 0 ? Pairs{timing.repetitions, timing.repetitions} : usual_pairs);
  } else if (entry.kernel) {
    duel.after = measure(contestant(*backend, *entry.kernel, *test_case), work, timing);
  } else {
    duel.before = measure(contestant(*baseline, *entry.old_kernel, *test_case), work, timing);
  }
  if (interrupted()) return cut_short;

  const FixtureRun done{duel.after, case_cost(work.fitted()), backend->is_emulated()};
  if (entry.outcome) merge(entry.outcome->after, duel.after);
  entry.outcome = std::move(duel);
  record(entry);
  return done;
}

std::string BenchRun::repro(const Case& fitted, const Backend& backend,
                            const KernelInfo* kernel) const {
  return reproducer(options_.command, fitted, options_.seed, backend, kernel) +
         options_.repro_flags;
}

void BenchRun::record(Entry& entry) {
  const auto& [test_case, backend, baseline] = pairings_[entry.pairing];
  const Measurement& measured = entry.outcome->after;
  const bool lost = entry.outcome->before.verdict.status == Status::pass;
  if (measured.verdict.status == Status::unsupported && !lost && !entry.result) return;

  const Case& fitted = workload(*test_case).fitted();
  const KernelInfo& kernel =
      entry.kernel ? backend->kernels[*entry.kernel] : baseline->kernels[*entry.old_kernel];
  Result result = blank_result(fitted, *backend, &kernel);
  result.threads = options_.timing.threads;
  result.cold = options_.timing.cold;
  apply(measured, fitted, kernel, result);
  if (is_failure(result.status)) result.repro = repro(fitted, *backend, &kernel);
  if (result.status == Status::pass) observer_.annotate(result, *backend, kernel);
  if (entry.result) {
    observer_.replace(*entry.result, result);
  } else {
    entry.result = observer_.results.size();
    observer_.add(result);
  }
}

void BenchRun::record_unsupported(std::span<const Entry> entries, const Pairing& pairing) {
  const Backend& backend = *pairing.backend;
  const Case& fitted = workload(*pairing.test_case).fitted();
  Result result = blank_result(fitted, backend, nullptr);
  result.threads = options_.timing.threads;
  result.cold = options_.timing.cold;
  result.status = Status::unsupported;
  std::vector<std::string> declined;
  for (const Entry& entry : entries) {
    if (!entry.kernel || !entry.outcome) continue;
    const std::string& message = entry.outcome->after.verdict.message;
    if (entry.outcome->after.left_out) {
      result.message = message;
      return observer_.add(result);
    }
    declined.push_back(backend.kernels[*entry.kernel].name + " declines" +
                       (message.empty() ? "" : ": ") + message);
  }
  result.message = declined.empty() ? fmt::format("no kernel for {} in {}", result.op, result.dtype)
                                    : join(declined, "; ");
  if (options_.require_supported) {
    result.status = Status::fail;
    result.message = "unsupported: " + result.message;
    result.repro = repro(fitted, backend, nullptr) + " --require-supported";
  }
  observer_.add(result);
}

}  // namespace assay
