#include "benchmark/paired_timing.h"

#include <algorithm>
#include <cmath>

#include "framework/support/stopwatch.h"

namespace assay {
namespace {

// Two cores differ in speed by what runs beside each, so both workers get the same one.
void share_a_core(TimingSession& before, TimingSession& after) {
  const int core = before.pin(protocol::Pin::any_core);
  after.pin(core);
}

// A turn is the least of a few samples: the first finds the other's data in the caches, and
// interference only ever adds time.
double take_turn(TimingSession& session, size_t samples) {
  const std::span<const double> taken = session.take(samples);
  return taken.empty() ? HUGE_VAL : std::ranges::min(taken);
}

void append(std::vector<double>& list, const std::vector<double>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

Effect PairedTiming::effect() const {
  if (has_times()) return paired_effect(before_ns, after_ns);
  const double ratio =
      static_cast<double>(after.instructions) / static_cast<double>(before.instructions);
  return {.ratio = ratio, .interval = {ratio, ratio}, .p_value = ratio == 1 ? 1.0 : 0.0};
}

PairedTiming time_in_turns(const TunedKernel& before, const TunedKernel& after, Workload& workload,
                           PairCount pairs) {
  TimingSession old_session(before, workload);
  TimingSession new_session(after, workload);
  if (new_session.counts()) {
    old_session.count_events();
    new_session.count_events();
    return {old_session.finish(), new_session.finish()};
  }
  if (old_session.going() && new_session.going()) share_a_core(old_session, new_session);
  // A shared machine's speed wanders within milliseconds, so the turns are as short as the clock
  // allows.
  const double sample_ns = after.task.kernel_info().target.uses_device ? 2e5 : 4e4;
  old_session.calibrate(sample_ns);
  new_session.calibrate(sample_ns);
  const double longer_ns = std::max(old_session.sample_ns(), new_session.sample_ns());
  const int pair_count = longer_ns < 5e6 ? pairs.if_quick : pairs.if_slow;
  // Past a few of the scheduler's slices, no sample escapes interference.
  const size_t samples = longer_ns < 5e7 ? 3 : 1;

  PairedTiming timing;
  for (int pair = 0; pair < pair_count && new_session.going(); ++pair) {
    const bool old_goes_first = pair % 2 == 0;
    if (old_goes_first) timing.before_ns.push_back(take_turn(old_session, samples));
    timing.after_ns.push_back(take_turn(new_session, samples));
    if (!old_goes_first) timing.before_ns.push_back(take_turn(old_session, samples));
  }
  if (timing.before_ns.empty()) old_session.take(1);
  timing.before = old_session.finish();
  timing.after = new_session.finish();
  return timing.has_figures() ? timing : PairedTiming{timing.before, timing.after};
}

PairedTiming time_in_rounds(const TunedKernel& before, const TunedKernel& after, Workload& workload,
                            double threshold) {
  constexpr size_t fewest_rounds = 4;
  constexpr size_t most_rounds = 30;
  constexpr double budget_seconds = 5;
  const Stopwatch stopwatch;
  PairedTiming whole;
  std::vector<double> ratios;  // of each round, which unlike its pairs are independent
  while (ratios.size() < most_rounds) {
    before.worker.replace_worker();
    after.worker.replace_worker();
    PairedTiming round = time_in_turns(before, after, workload, {.if_quick = 16, .if_slow = 4});
    if (!round.has_times()) return round;
    ratios.push_back(round.effect().ratio);
    append(round.before_ns, whole.before_ns);
    append(round.after_ns, whole.after_ns);
    whole = std::move(round);

    const Effect effect = paired_effect(std::vector<double>(ratios.size(), 1), ratios);
    const auto straddles = [&](double edge) {
      return effect.interval.low <= edge && edge <= effect.interval.high;
    };
    if (!straddles(1 + threshold) && !straddles(1 - threshold)) break;
    // Running out of time never ends in an alarm.
    const bool budget_is_spent =
        ratios.size() >= fewest_rounds && stopwatch.seconds() > budget_seconds;
    if (budget_is_spent && whole.effect().ratio <= 1 + threshold) break;
  }
  return whole;
}

}  // namespace assay
