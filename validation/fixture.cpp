#include "validation/fixture.h"

#include <assay/gtest.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "framework/support/interrupts.h"
#include "framework/support/utf8.h"
#include "validation/run_ahead.h"
#include "validation/selection.h"
#include "validation/task_result.h"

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
  Schedule(const Plan& plan, Validator& validator, int jobs, ResultSink& sink,
           const Closing& closing)
      : plan_(plan), validator_(validator), jobs_(jobs), sink_(sink), closing_(closing) {}

  void add(const testing::TestInfo* test, Subject subject) { subjects_[test] = subject; }

  // Hands the results to the sink too. Gives nothing if the run was cut short.
  std::optional<Checked> collect(Subject subject) {
    const size_t number = numbers_.at(subject.planned);
    std::optional<ValidatedCase>& validated = validated_[number];
    try {
      if (!validated && !error_) validated = run_ahead_->collect(number);
    } catch (...) {
      error_ = std::current_exception();
    }
    if (!validated) return std::nullopt;
    Checked checked =
        std::move(subject.group == nullptr ? validated->goldens
                                           : validated->groups[group_numbers_.at(subject.group)]);
    checked.hand_to(sink_);
    sink_.advance(static_cast<double>(++tests_done_) / static_cast<double>(tests_to_run_));
    return checked;
  }

  // Gives the sentences of the closing, the first time.
  std::vector<std::string> close() {
    run_ahead_.reset();
    if (std::exchange(closed_, true) || error_) return {};
    return closing_(selected_);
  }
  std::exception_ptr error() const { return error_; }

 private:
  void select(Subject subject) {
    const auto [entry, is_new] = numbers_.try_emplace(subject.planned, selected_.size());
    if (is_new) selected_.push_back({subject.planned->test_case});
    PlannedCase& part = selected_[entry->second];
    if (subject.group == nullptr) {
      part.goldens = subject.planned->goldens;
    } else {
      group_numbers_[subject.group] = part.groups.size();
      part.groups.push_back(*subject.group);
    }
  }

  void select_tests(const testing::UnitTest& unit_test) {
    numbers_.clear();
    selected_.clear();
    for (int i = 0; i < unit_test.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *unit_test.GetTestSuite(i);
      for (int j = 0; j < suite.total_test_count(); ++j) {
        const auto found = subjects_.find(suite.GetTestInfo(j));
        if (found != subjects_.end() && found->first->should_run()) select(found->second);
      }
    }
  }

  void OnTestIterationStart(const testing::UnitTest& unit_test, int iteration) override {
    // Nothing else ends --gtest_repeat=-1.
    if (closed_) throw std::runtime_error("the run was cut short");
    select_tests(unit_test);
    validated_.assign(selected_.size(), std::nullopt);
    tests_to_run_ += unit_test.test_to_run_count();
    try {
      if (iteration == 0) sink_.expect(all_missing(selected_));
    } catch (...) {
      error_ = std::current_exception();
      return;
    }
    const int jobs = static_cast<int>(std::min<size_t>(jobs_, selected_.size()));
    run_ahead_.emplace(jobs,
                       [this](size_t number, Workers& workers) -> std::optional<ValidatedCase> {
                         if (number >= selected_.size()) return std::nullopt;
                         return validator_.validate(selected_[number], *plan_.settings, workers);
                       });
  }

  // This comes before GoogleTest writes its file, which then shows what the closing finds.
  void OnTestIterationEnd(const testing::UnitTest& /*unit_test*/, int iteration) override {
    run_ahead_.reset();
    const bool is_last = iteration + 1 == testing::GTEST_FLAG(repeat);
    if (!is_last && !interrupted() && !error_) return;
    std::vector<std::string> sentences;
    try {
      sentences = close();
    } catch (...) {
      error_ = std::current_exception();
    }
    for (const std::string& sentence : sentences) ADD_FAILURE() << printable(sentence);
  }

  const Plan& plan_;
  Validator& validator_;
  int jobs_;
  ResultSink& sink_;
  const Closing& closing_;
  std::unordered_map<const testing::TestInfo*, Subject> subjects_;
  // The parts of the planned cases that GoogleTest's filter has left, and their places.
  std::vector<PlannedCase> selected_;
  std::unordered_map<const PlannedCase*, size_t> numbers_;
  std::unordered_map<const TaskGroup*, size_t> group_numbers_;
  std::vector<std::optional<ValidatedCase>> validated_;
  std::optional<RunAhead> run_ahead_;
  std::exception_ptr error_;
  size_t tests_to_run_ = 0;
  size_t tests_done_ = 0;
  bool closed_ = false;
};

class Validation : public testing::Test {
 public:
  Validation(Schedule& schedule, Subject subject) : schedule_(schedule), subject_(subject) {}

 private:
  void TestBody() override {
    const std::optional<Checked> checked = schedule_.collect(subject_);
    if (!checked) FAIL() << "not run: the run was cut short";
    for (const Missing& work : checked->missing) {
      ADD_FAILURE() << "not run: " << printable(work.cause);
    }
    expect_pass_or_skip(*checked);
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
  if (planned.goldens != Goldens::unchecked) add(reference_name, nullptr);
  for (const TaskGroup& group : planned.groups) add(backend_label(*group.backend), &group);
}

}  // namespace

void run_tests(const Plan& plan, Validator& validator, int jobs, ResultSink& sink,
               const Closing& closing) {
  // GoogleTest takes ownership.
  auto* schedule = new Schedule(plan, validator, jobs, sink, closing);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(schedule);
  for (const PlannedCase& planned : plan.cases) register_tests(planned, *schedule);

  try {
    // The results decide the exit status.
    [[maybe_unused]] const int status = RUN_ALL_TESTS();
  } catch (const std::runtime_error&) {
    if (!testing::GTEST_FLAG(throw_on_failure) && !interrupted() && !schedule->error()) throw;
  }
  if (!testing::GTEST_FLAG(list_tests)) schedule->close();
  if (schedule->error()) std::rethrow_exception(schedule->error());
}

}  // namespace assay
