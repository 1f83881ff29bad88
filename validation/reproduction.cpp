#include "validation/reproduction.h"

#include <algorithm>
#include <cmath>

#include "validation/history_search.h"

namespace assay {
namespace {

// Enough to tell a frequent race from a need of earlier cases.
constexpr int tries_against_chance = 8;
constexpr int tries_for_a_rate = 20;

// Enough that all of them pass once in a million, were the failure half as likely as it seemed.
int attempts_for(const TryCount& count) {
  constexpr double chance_to_miss = 1e-6;
  constexpr double fewest = 10;
  constexpr double most = 1000;
  constexpr double most_seconds = 120;
  if (count.always_failed() && !count.messages_differ) return 1;
  double attempts = most;
  if (count.failures > 0) {
    const double cautious_rate = 0.5 * count.failures / count.tries;
    attempts = std::log(chance_to_miss) / std::log1p(-cautious_rate);
  }
  const double affordable = most_seconds * count.tries / count.seconds;
  return static_cast<int>(std::ceil(std::clamp(std::min(attempts, affordable), fewest, most)));
}

class Reproducer {
 public:
  Reproducer(const Failure& failure, int sure_tries, const KernelHabits& habits)
      : failure_(failure), sure_tries_(sure_tries), habits_(habits), trials_(failure.task) {}

  Reproduction run() {
    // A failure of a worker's first job has just been through one such try.
    if (failure_.earlier.empty()) alone_ = {.tries = 1, .failures = 1, .message = failure_.message};
    if (fails_alone(1)) return concluded({}, alone_);

    for (const History& known : habits_.histories) {
      TryCount count;
      trials_.count_up_to(1, known, count);
      if (count.failures > 0) return concluded(known, count);
    }
    if (habits_.is_intermittent) return concluded({}, alone_);

    const std::optional<History> history = new_history();
    if (!history) return concluded({}, alone_);
    TryCount count;
    trials_.count_up_to(sure_tries_, *history, count);
    // It may have been chance that made the history look guilty.
    const int further_tries = count.always_failed() ? tries_against_chance : tries_for_a_rate;
    if (fails_alone(further_tries)) return concluded({}, alone_);
    Reproduction found = concluded(*history, count);
    found.history_is_new = true;
    return found;
  }

 private:
  bool fails_alone(int tries) {
    trials_.count_up_to(tries, {}, alone_);
    return alone_.failures > 0;
  }

  std::optional<History> new_history() {
    for (History& likely : likely_histories(failure_.earlier, failure_.task.kernel)) {
      if (trials_.fails_after(likely)) return std::move(likely);
    }
    if (fails_alone(tries_against_chance)) return std::nullopt;
    return search_history(failure_.earlier, trials_);
  }

  Reproduction concluded(const History& history, TryCount count) {
    constexpr int failures_for_a_rate = 3;
    constexpr int most_tries = 200;
    // The same fault on the same inputs gives the same message, unless chance has a part in it.
    const bool is_suspect = count.message != failure_.message || habits_.is_intermittent;
    trials_.count_up_to(std::max(sure_tries_, is_suspect ? 3 : 1), history, count);
    if (!count.always_failed()) {
      trials_.count_up_to(tries_for_a_rate, history, count);
      if (count.failures < failures_for_a_rate) trials_.count_up_to(most_tries, history, count);
    }
    // A few failures in a row prove little of a kernel that has been seen to vary.
    const int attempts = std::max(attempts_for(count), habits_.attempts);
    return {.replay = {history, attempts}, .count = count};
  }

  const Failure& failure_;
  const int sure_tries_;
  const KernelHabits& habits_;
  Trials trials_;
  TryCount alone_;
};

}  // namespace

void KernelHabits::learn(const Reproduction& found) {
  constexpr size_t most_histories = 4;
  constexpr size_t longest_history = 16;
  is_intermittent = is_intermittent || found.is_intermittent();
  attempts = std::max(attempts, found.replay.attempts);
  const History& history = found.replay.history;
  if (!found.history_is_new || history.size() > longest_history) return;
  histories.insert(histories.begin(), history);
  if (histories.size() > most_histories) histories.pop_back();
}

Replay KernelHabits::best_guess() const {
  if (histories.empty()) return {.attempts = attempts};
  return {histories.front(), attempts};
}

Reproduction reproduce(const Failure& failure, int sure_tries, const KernelHabits& habits) {
  return Reproducer(failure, sure_tries, habits).run();
}

}  // namespace assay
