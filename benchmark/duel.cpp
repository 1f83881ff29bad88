#include "benchmark/duel.h"

#include <sched.h>

#include <algorithm>
#include <chrono>

namespace assay {
namespace {

// Two cores differ in speed by what runs beside each, so both workers get the same one.
void share_a_core(const Contestant& before, const Contestant& after, const TimingOptions& options) {
  const int core = sched_getcpu();
  for (const Contestant* contestant : {&before, &after}) {
    const bool alone = options.threads == 1 && contestant->timer.backend().device == std::nullopt;
    if (alone && core >= 0) contestant->timer.pin_to(core);
  }
}

void append(std::vector<double>& list, const std::vector<double>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

Effect Duel::effect() const {
  if (!before_ns.empty()) return paired_effect(before_ns, after_ns);
  const double ratio =
      static_cast<double>(after.instructions) / static_cast<double>(before.instructions);
  return {ratio, {ratio, ratio}, ratio == 1 ? 1.0 : 0.0};
}

Duel run_duel(const Contestant& before, const Contestant& after, Workload& workload,
              const TimingOptions& options, Pairs pairs) {
  Trial old_trial(before, workload, options);
  Trial new_trial(after, workload, options);
  if (new_trial.counts()) {
    old_trial.count_events();
    new_trial.count_events();
    return {old_trial.finish(), new_trial.finish()};
  }
  if (old_trial.going() && new_trial.going()) share_a_core(before, after, options);
  // A shared machine's speed wanders within milliseconds, so the turns are as short as the clock
  // allows.
  const double sample_ns = after.info().target.uses_device == false ? 4e4 : 2e5;
  old_trial.calibrate(sample_ns);
  new_trial.calibrate(sample_ns);
  // A turn is the least of a few samples: the first finds the other's data in the caches, and
  // interference only ever adds time.
  const bool quick = std::max(old_trial.sample_ns(), new_trial.sample_ns()) < 5e6;
  const size_t turn = quick ? 3 : 1;
  Duel duel;
  for (int pair = 0; pair < (quick ? pairs.quick : pairs.slow) && new_trial.going(); ++pair) {
    if (pair % 2 == 0) duel.before_ns.push_back(old_trial.take(turn));
    duel.after_ns.push_back(new_trial.take(turn));
    if (pair % 2 == 1) duel.before_ns.push_back(old_trial.take(turn));
  }
  if (duel.before_ns.empty()) old_trial.take(1);
  duel.before = old_trial.finish();
  duel.after = new_trial.finish();
  return duel.both_passed() ? duel : Duel{duel.before, duel.after};
}

Duel run_duel_afresh(const Contestant& before, const Contestant& after, Workload& workload,
                     const TimingOptions& options, double threshold) {
  constexpr size_t fewest_rounds = 4;
  constexpr size_t most_rounds = 30;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  Duel whole;
  std::vector<double> ratios;  // of each round, which unlike its pairs are independent
  while (ratios.size() < most_rounds) {
    before.timer.replace_worker();
    after.timer.replace_worker();
    Duel round = run_duel(before, after, workload, options, {16, 4});
    if (!round.both_passed() || round.before_ns.empty()) return round;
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
    const bool late = ratios.size() >= fewest_rounds && std::chrono::steady_clock::now() > deadline;
    if (late && whole.effect().ratio <= 1 + threshold) break;
  }
  return whole;
}

}  // namespace assay
