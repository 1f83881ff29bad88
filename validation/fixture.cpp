#include "validation/fixture.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

struct Parameter {
  size_t task;
  size_t backend;
};

// Learns which tests GoogleTest will run, and has their cases validated ahead of it.
class Schedule : public testing::EmptyTestEventListener {
 public:
  Schedule(const std::vector<Task>& tasks, Validator& validator, int jobs,
           const TestObserver& observer)
      : tasks_(tasks), validator_(validator), jobs_(jobs), observer_(observer) {}

  void add(const testing::TestInfo* test, Parameter parameter) { parameters_[test] = parameter; }
  bool started() const { return started_; }
  std::exception_ptr error() const { return error_; }

  // Nothing if the run was cut short.
  std::optional<std::vector<Result>> collect(Parameter parameter) {
    const size_t number = numbers_.at(parameter.task);
    Pending& pending = pending_[number];
    try {
      if (!pending.results && !error_) pending.results = run_ahead_->collect(number);
    } catch (...) {
      error_ = std::current_exception();
    }
    if (!pending.results) return std::nullopt;
    const auto place =
        std::find(pending.backends.begin(), pending.backends.end(), parameter.backend);
    std::vector<Result> results = std::move((*pending.results)[place - pending.backends.begin()]);
    observer_.collect(results);
    return results;
  }

 private:
  struct Pending {
    size_t task;
    std::vector<size_t> backends = {};
    std::optional<RunAhead::TaskResults> results = {};
  };

  void OnTestIterationStart(const testing::UnitTest& unit_test, int /*iteration*/) override {
    numbers_.clear();
    pending_.clear();
    for (int i = 0; i < unit_test.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *unit_test.GetTestSuite(i);
      for (int j = 0; j < suite.total_test_count(); ++j) {
        const auto found = parameters_.find(suite.GetTestInfo(j));
        if (found == parameters_.end() || !found->first->should_run()) continue;
        const auto [entry, is_new] = numbers_.try_emplace(found->second.task, pending_.size());
        if (is_new) pending_.push_back({found->second.task});
        pending_[entry->second].backends.push_back(found->second.backend);
      }
    }
    started_ = true;
    observer_.start(unit_test.test_to_run_count());
    const int jobs = static_cast<int>(std::min<size_t>(jobs_, pending_.size()));
    run_ahead_.emplace(validator_, jobs, [this](size_t number) -> std::optional<Task> {
      if (number >= pending_.size()) return std::nullopt;
      return Task{tasks_[pending_[number].task].test_case, pending_[number].backends};
    });
  }

  void OnTestIterationEnd(const testing::UnitTest& /*unit_test*/, int /*iteration*/) override {
    run_ahead_.reset();
  }

  const std::vector<Task>& tasks_;
  Validator& validator_;
  int jobs_;
  const TestObserver& observer_;
  std::unordered_map<const testing::TestInfo*, Parameter> parameters_;
  std::unordered_map<size_t, size_t> numbers_;  // from a task to its place in pending_
  std::vector<Pending> pending_;
  std::optional<RunAhead> run_ahead_;
  std::exception_ptr error_;
  bool started_ = false;
};

class Validation : public testing::Test {
 public:
  Validation(Schedule& schedule, Parameter parameter)
      : schedule_(schedule), parameter_(parameter) {}

 private:
  void TestBody() override {
    const std::optional<std::vector<Result>> results = schedule_.collect(parameter_);
    if (!results || results->empty()) GTEST_SKIP() << "the run was cut short";
    for (const Result& result : *results) {
      if (is_failure(result.status) && result.known.empty()) {
        ADD_FAILURE() << result.kernel << ": " << result.message << "\n" << result.repro;
      }
    }
    for (const Result& result : *results) {
      if (result.status == Status::unsupported) GTEST_SKIP() << result.message;
      if (!result.known.empty() && !HasFailure()) GTEST_SKIP() << "known failure: " << result.known;
    }
  }

  Schedule& schedule_;
  Parameter parameter_;
};

std::string test_name(const Backend& backend, const Case& test_case, const std::string& line) {
  std::string name =
      fmt::format("{}{}{}_{}_{:010x}", backend.name, backend.machine.core.empty() ? "" : "_",
                  backend.machine.core, name_of(case_dtype(test_case)),
                  stable_hash(line, test_case.seed.value_or(0)) >> 24);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return name;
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

bool run_tests(const std::vector<Task>& tasks, const std::vector<Backend>& backends,
               Validator& validator, int jobs, std::vector<std::string> flags,
               const TestObserver& observer) {
  initialize(std::move(flags));
  // GoogleTest takes ownership.
  auto* schedule = new Schedule(tasks, validator, jobs, observer);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(schedule);

  for (size_t task = 0; task < tasks.size(); ++task) {
    const Case& test_case = tasks[task].test_case;
    const std::string line = canonical_line(test_case);
    for (const size_t backend : tasks[task].backends) {
      const Parameter parameter{task, backend};
      const std::string name = test_name(backends[backend], test_case, line);
      schedule->add(
          testing::RegisterTest(test_case.op->name.c_str(), name.c_str(), nullptr, line.c_str(), "",
                                0, [=] { return new Validation(*schedule, parameter); }),
          parameter);
    }
  }
  // The results decide the exit status.
  [[maybe_unused]] const int status = RUN_ALL_TESTS();
  if (schedule->error()) std::rethrow_exception(schedule->error());
  return schedule->started();
}

}  // namespace assay
