#include "validation/fixture.h"

#include <assay/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>

#include "framework/support/text.h"
#include "validation/run_ahead.h"
#include "validation/selection.h"

namespace assay {
namespace {

// What one test is about.
struct Subject {
  const PlannedCase* planned;
  const TaskGroup* group;  // null for the goldens
};

// Learns which tests GoogleTest will run, and has their cases validated ahead of it.
class Schedule : public testing::EmptyTestEventListener {
 public:
  Schedule(const Plan& plan, Validator& validator, int jobs, ResultSink& sink)
      : plan_(plan), validator_(validator), jobs_(jobs), sink_(sink) {}

  void add(const testing::TestInfo* test, Subject subject) { subjects_[test] = subject; }
  bool started() const { return started_; }
  std::exception_ptr error() const { return error_; }

  // Hands the results to the sink too. There are none if the run was cut short.
  CaseResults collect(Subject subject) {
    const size_t number = numbers_.at(subject.planned);
    Pending& pending = pending_[number];
    try {
      if (!pending.validated && !error_) pending.validated = run_ahead_->collect(number);
    } catch (...) {
      error_ = std::current_exception();
    }
    if (!pending.validated) return {};
    CaseResults checked = std::move(pending.results_of(subject.group));
    for (Result& result : checked.results) sink_.add(result);
    sink_.advance(static_cast<double>(++tests_done_) / static_cast<double>(tests_to_run_));
    return checked;
  }

 private:
  // The part of a planned case that GoogleTest's filter and sharding have left.
  struct Pending {
    const Case* test_case;
    bool checks_goldens = false;
    std::vector<const TaskGroup*> groups = {};
    std::optional<ValidatedCase> validated = {};

    PlannedCase planned() const {
      PlannedCase part{.test_case = test_case, .checks_goldens = checks_goldens};
      for (const TaskGroup* group : groups) part.groups.push_back(*group);
      return part;
    }
    CaseResults& results_of(const TaskGroup* group) {
      if (group == nullptr) return validated->goldens;
      return validated->groups[std::ranges::find(groups, group) - groups.begin()];
    }
  };

  void enqueue(Subject subject) {
    const auto [entry, is_new] = numbers_.try_emplace(subject.planned, pending_.size());
    if (is_new) pending_.push_back({subject.planned->test_case});
    Pending& pending = pending_[entry->second];
    if (subject.group == nullptr) {
      pending.checks_goldens = true;
    } else {
      pending.groups.push_back(subject.group);
    }
  }

  void OnTestIterationStart(const testing::UnitTest& unit_test, int /*iteration*/) override {
    numbers_.clear();
    pending_.clear();
    for (int i = 0; i < unit_test.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *unit_test.GetTestSuite(i);
      for (int j = 0; j < suite.total_test_count(); ++j) {
        const auto found = subjects_.find(suite.GetTestInfo(j));
        if (found != subjects_.end() && found->first->should_run()) enqueue(found->second);
      }
    }
    started_ = true;
    tests_to_run_ += unit_test.test_to_run_count();
    const int jobs = static_cast<int>(std::min<size_t>(jobs_, pending_.size()));
    run_ahead_.emplace(
        jobs, [this](size_t number, Workers& workers) -> std::optional<ValidatedCase> {
          if (number >= pending_.size()) return std::nullopt;
          return validator_.validate(pending_[number].planned(), *plan_.settings, workers);
        });
  }

  void OnTestIterationEnd(const testing::UnitTest& /*unit_test*/, int /*iteration*/) override {
    run_ahead_.reset();
  }

  const Plan& plan_;
  Validator& validator_;
  int jobs_;
  ResultSink& sink_;
  std::unordered_map<const testing::TestInfo*, Subject> subjects_;
  std::unordered_map<const PlannedCase*, size_t> numbers_;  // places in pending_
  std::vector<Pending> pending_;
  std::optional<RunAhead> run_ahead_;
  std::exception_ptr error_;
  size_t tests_to_run_ = 0;
  size_t tests_done_ = 0;
  bool started_ = false;
};

class Validation : public testing::Test {
 public:
  Validation(Schedule& schedule, Subject subject) : schedule_(schedule), subject_(subject) {}

 private:
  void TestBody() override {
    const CaseResults checked = schedule_.collect(subject_);
    if (checked.results.empty()) GTEST_SKIP() << "the run was cut short";
    expect_pass_or_skip(checked);
  }

  Schedule& schedule_;
  Subject subject_;
};

std::string backend_label(const Backend& backend) {
  if (backend.machine.core.empty()) return backend.name;
  return backend.name + "_" + backend.machine.core;
}

void register_tests(const PlannedCase& planned, Schedule& schedule) {
  const Case& test_case = *planned.test_case;
  const std::string line = canonical_line(test_case);
  const uint64_t hash = case_hash(line, test_case.seed);
  const auto add = [&](std::string_view backend, const TaskGroup* group) {
    const Subject subject{&planned, group};
    const std::string name = test_name(backend, test_case, hash);
    const auto make_test = [&schedule, subject] { return new Validation(schedule, subject); };
    schedule.add(testing::RegisterTest(test_case.op->name.c_str(), name.c_str(),
                                       /*type_param=*/nullptr, /*value_param=*/line.c_str(),
                                       /*file=*/"", /*line=*/0, make_test),
                 subject);
  };
  if (planned.checks_goldens) add(reference_name, nullptr);
  for (const TaskGroup& group : planned.groups) add(backend_label(*group.backend), &group);
}

void initialize(std::vector<std::string> flags) {
  flags.insert(flags.begin(), "assay");
  std::vector<char*> arguments;
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  testing::InitGoogleTest(&count, arguments.data());
  if (count > 1) refuse("unknown flag {}", excerpt(arguments[1]));
}

}  // namespace

bool run_tests(const Plan& plan, Validator& validator, int jobs, std::vector<std::string> flags,
               ResultSink& sink) {
  initialize(std::move(flags));
  // GoogleTest takes ownership.
  auto* schedule = new Schedule(plan, validator, jobs, sink);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(schedule);
  for (const PlannedCase& planned : plan.cases) register_tests(planned, *schedule);

  // The results decide the exit status.
  [[maybe_unused]] const int status = RUN_ALL_TESTS();
  if (schedule->error()) std::rethrow_exception(schedule->error());
  return schedule->started();
}

Shard googletest_shard() {
  const char* const index_from_0 = std::getenv("GTEST_SHARD_INDEX");
  const char* const count = std::getenv("GTEST_TOTAL_SHARDS");
  if (index_from_0 == nullptr || count == nullptr) return {};
  return {.index = static_cast<int>(parse_integer(index_from_0)) + 1,
          .count = static_cast<int>(parse_integer(count))};
}

}  // namespace assay
