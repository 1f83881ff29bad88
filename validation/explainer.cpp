#include "validation/explainer.h"

#include <filesystem>

#include "datasets/fills.h"
#include "framework/results/reproducer_notes.h"
#include "framework/support/files.h"
#include "validation/dump.h"
#include "validation/replay_shrinker.h"
#include "validation/reproducer.h"
#include "validation/reproduction.h"

namespace assay {

// What the failures of one kernel have used and learnt so far.
struct Explainer::Investigation {
  std::mutex mutex;
  int dumps = 0;
  int unexpected_failures = 0;
  bool has_tried_a_slow_hang = false;
  double seconds_on_tries = 0;
  double seconds_on_shrinking = 0;
  KernelHabits habits;
  ShrinkMemory shrink_memory;
};

// The work on one failure's reproducer. The calls throw TrialsStopped.
class Explainer::Inquiry {
 public:
  Inquiry(Explainer& explainer, Investigation& investigation, CheckingWorker& worker,
          const Task& task, const Verdict& verdict, const Result& result)
      : explainer_(explainer),
        options_(explainer.options_),
        investigation_(investigation),
        worker_(worker),
        task_(task),
        verdict_(verdict) {
    constexpr int printed_failures = 3;
    if (!is_unexpected(result)) return;
    number_ = ++investigation.unexpected_failures;
    is_printed_ = number_ <= printed_failures || options_.shrink_seconds_are_per_failure;
  }

  void reproduce_if_affordable() {
    if (!may_try()) return;
    // Or two workers would hold its tensors.
    if (size_class(*task_.test_case) > SizeClass::medium) worker_.client().replace_worker();
    const Stopwatch stopwatch;
    const Failure failure{task_, verdict_.message, worker_.before_last_check()};
    found_ = reproduce(failure, tries_of_the_case(), investigation_.habits);

    if (is_slow_hang()) investigation_.has_tried_a_slow_hang = true;
    if (found_->replay.is_plain() && !has_habits()) {
      explainer_.seconds_on_plain_tries_ += stopwatch.seconds();
    } else if (!is_printed_) {
      investigation_.seconds_on_tries += stopwatch.seconds();
    }
  }

  void shrink_if_affordable() {
    // Each try at a hang costs a whole timeout.
    if (hangs() && task_.settings->timeout_seconds > options_.shrink_seconds / 4) return;
    // A smaller case would only make a race rarer.
    if (found_ ? found_->is_intermittent() : has_habits()) return;
    const Stopwatch stopwatch;
    const auto in_time = [&] {
      const double seconds = investigation_.seconds_on_shrinking + stopwatch.seconds();
      return seconds < options_.shrink_seconds && !interrupted();
    };
    if (!in_time()) return;
    ReplayShrinker shrinker(task_, explainer_.catalogue_, investigation_.shrink_memory,
                            sure_tries(), in_time);
    shrunk_ = smallest_case(shrinker);
    if (options_.shrink_seconds_are_per_failure) return;
    investigation_.seconds_on_shrinking += stopwatch.seconds();
  }

  void conclude(const Case& fitted, const Replay& given, Result& result) {
    if (found_) investigation_.habits.learn(*found_);
    const bool was_fresh = !given.is_plain() || worker_was_fresh_;
    Replay replay = investigation_.habits.best_guess();
    if (found_) {
      replay = found_->replay;
    } else if (was_fresh) {
      replay.history = given.history;
    }
    replay.attempts = std::max(replay.attempts, given.attempts);

    if (shrunk_) {
      const Case smallest = fitted_copy(shrunk_->smallest);
      result.shrunk = canonical_line(smallest);
      result.note = shrunk_->remark;
      set_reproducer(result, task_, smallest, replay);
    } else {
      set_reproducer(result, task_, fitted, replay);
    }
    if (found_ && found_->is_intermittent()) {
      note_intermittent(result, found_->count.failures, found_->count.tries);
    }
    if (!found_ && !shrunk_ && !was_fresh) note_untried(result);
  }

 private:
  bool hangs() const { return verdict_.status == Status::timeout; }
  bool is_slow_hang() const {
    constexpr double longest_cheap_timeout = 2;
    return hangs() && task_.settings->timeout_seconds > longest_cheap_timeout;
  }
  int sure_tries() const { return hangs() ? 1 : 3; }
  bool has_habits() const { return !investigation_.habits.best_guess().is_plain(); }

  // All kernels share a little, which grows with the run.
  bool has_spare_time() const {
    constexpr double least_seconds = 1;
    constexpr double share_of_the_run = 0.02;
    const double allowed = least_seconds + share_of_the_run * explainer_.run_time_.seconds();
    return explainer_.seconds_on_plain_tries_ < allowed;
  }

  // A kernel that is known to need more than its case has time of its own.
  bool may_try() const {
    constexpr double own_seconds = 5;
    if (is_slow_hang()) return is_printed_ && !investigation_.has_tried_a_slow_hang;
    if (is_printed_) return true;
    if (has_habits()) return investigation_.seconds_on_tries < own_seconds;
    return has_spare_time();
  }

  // The first failure is to show whether the kernel fails by chance.
  int tries_of_the_case() const {
    constexpr int tries_to_see_a_rare_pass = 12;
    if (number_ == 1 && has_spare_time() && !hangs()) return tries_to_see_a_rare_pass;
    if (number_ == 1 || options_.shrink_seconds_are_per_failure) return sure_tries();
    return 1;
  }

  std::optional<Shrunk> smallest_case(ReplayShrinker& shrinker) {
    const bool needs_history = found_ && !found_->replay.history.empty();
    if (!needs_history) {
      std::optional<Shrunk> quick = shrinker.shrink_in(worker_);
      if (!quick || shrinker.surely_fails(quick->smallest, {})) return quick;
    }
    // What follows takes a fresh worker for each try.
    if (!found_ || !is_printed_) return std::nullopt;
    History& history = found_->replay.history;
    if (found_->history_is_new) history = shrinker.with_smaller_cases(history);
    return shrinker.shrink_after(history);
  }

  Explainer& explainer_;
  const ExplainOptions& options_;
  Investigation& investigation_;
  CheckingWorker& worker_;
  const Task& task_;
  const Verdict& verdict_;
  const bool worker_was_fresh_ = worker_.before_last_check().empty();
  int number_ = 0;  // among the kernel's unexpected failures, from 1
  bool is_printed_ = false;
  std::optional<Reproduction> found_;
  std::optional<Shrunk> shrunk_;
};

Explainer::Explainer(const Catalogue& catalogue, ExplainOptions options)
    : catalogue_(catalogue), options_(std::move(options)) {
  if (options_.dump_folder.empty()) return;
  std::error_code reported_below;
  std::filesystem::create_directories(options_.dump_folder, reported_below);
  require_writable(options_.dump_folder + "/case.txt");
}

Explainer::~Explainer() = default;

Explainer::Investigation& Explainer::investigation_of(const KernelInfo& kernel) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Investigation>& investigation = investigations_[&kernel];
  if (!investigation) investigation = std::make_unique<Investigation>();
  return *investigation;
}

void Explainer::explain(CheckingWorker& worker, const Task& task, const Case& fitted,
                        const Verdict& verdict, const Replay& given, Result& result) {
  constexpr int most_dumps = 10;
  Investigation& investigation = investigation_of(task.kernel_info());
  const std::lock_guard lock(investigation.mutex);
  if (!options_.dump_folder.empty() && investigation.dumps++ < most_dumps) {
    const std::string whereabouts =
        dump_failure(options_.dump_folder, fitted, task.settings->seed, verdict, result);
    result.message += "; " + whereabouts;
  }
  Inquiry inquiry(*this, investigation, worker, task, verdict, result);
  try {
    inquiry.reproduce_if_affordable();
    inquiry.shrink_if_affordable();
  } catch (const TrialsStopped&) {  // NOLINT(bugprone-empty-catch): what was found so far holds
  }
  inquiry.conclude(fitted, given, result);
}

}  // namespace assay
