#include "validation/suggestion/suggester.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "framework/support/interrupts.h"
#include "framework/support/parallel.h"
#include "framework/support/text.h"
#include "validation/reproducer.h"
#include "validation/suggestion/least_contract.h"

namespace assay {
namespace {

// The search for one kernel's contract, a dtype at a time.
class Inquiry {
 public:
  Inquiry(const std::vector<FailedTask>& failures, double seconds)
      : task_(failures.front().task), own_(contract_of(task_.kernel_info())), seconds_(seconds) {
    for (const FailedTask& failure : failures) {
      if (!failure.error_ratio) continue;
      by_dtype_[case_dtype(*failure.fitted)].push_back(failure);
      ++count_;
    }
    other_faults_ = failures.size() - count_;
  }

  Suggestion conclude() {
    if (count_ == 0) return real_fault("they are no matter of values");
    Contract whole = own_;
    for (const auto& [dtype, failures] : by_dtype_) {
      try {
        const std::optional<Contract> words = least_for(failures);
        if (!words) {
          return real_fault(fmt::format("in {}, no word does, up to {}", name_of(dtype),
                                        largest_errors_text(dtype)));
        }
        whole = with_words(whole, *words);
      } catch (const OutOfTime&) {
        return saying(
            fmt::format("No contract was found for {} in {} s; a larger --suggest goes on.",
                        label(), seconds_));
      }
    }
    return covered_by(contract_line(whole));
  }

 private:
  std::optional<Contract> least_for(const std::vector<FailedTask>& failures) {
    const bool claims_several = task_.kernel_info().dtypes != 0 && own_.dtypes.size() > 1;
    // Each dtype that is left gets as much of the time.
    const double share =
        (seconds_ - stopwatch_.seconds()) / static_cast<double>(by_dtype_.size() - dtypes_done_++);
    ContractTrials trials(failures, workers_, stopwatch_, stopwatch_.seconds() + share);
    LeastContract search(trials, claims_several || by_dtype_.size() > 1);
    std::optional<Contract> words;
    try {
      words = search.find();
    } catch (const OutOfTime&) {
      if (!search.unconfirmed()) throw;
      words = search.unconfirmed();
    }
    confirmed_ += trials.confirmed();
    return words;
  }

  std::string label() const { return task_.backend->name + "/" + task_.kernel_info().name; }

  Suggestion saying(std::string sentence, std::string contract = {}) const {
    return {task_.backend->name, task_.kernel_info().name, std::move(sentence),
            std::move(contract)};
  }

  Suggestion real_fault(std::string_view reason) const {
    return saying(
        fmt::format("No contract covers the failures of {}: {}. This looks like a real fault.",
                    label(), reason));
  }

  Suggestion covered_by(const std::string& line) const {
    std::string which =
        count_ == 1 ? "Its failure passes" : fmt::format("Its {} failures pass", count_);
    if (confirmed_ < count_) {
      which = fmt::format("There was time to try {} of its {} failures, and they pass", confirmed_,
                          count_);
    }
    if (other_faults_ > 0) {
      which = fmt::format(
          "{} of its failures look like a real fault, and are no matter of values. Apart from "
          "those: {}",
          other_faults_, lower_case(which));
    }
    const std::string option = shell_quoted(kernel_glob(task_.kernel_info().name) + ": " + line);
    return saying(fmt::format("Suggested contract for {}: {}\n{} under that. If it is meant to "
                              "approximate so, declare it, or give --contract {}",
                              label(), line, which, option),
                  line);
  }

  const Task& task_;
  const Contract own_;
  size_t count_ = 0;  // of failures by wrong values
  double seconds_;
  std::map<DType, std::vector<FailedTask>> by_dtype_;
  size_t other_faults_ = 0;
  size_t dtypes_done_ = 0;
  size_t confirmed_ = 0;
  const Stopwatch stopwatch_;
  Workers workers_;
};

}  // namespace

void Suggestion::annotate(Result& result) const {
  const bool is_its = result.backend == backend && result.kernel == kernel;
  if (!is_its || !is_unexpected(result) || is_caseless(result)) return;
  result.suggestion = sentence;
  result.suggested_contract = contract;
}

void Suggester::note(const Task& task, const Case& fitted, const Verdict& failure) {
  if (seconds_ <= 0) return;
  FailedTask noted{std::make_shared<Case>(fitted), task, failure.error_ratio};
  noted.task.test_case = noted.fitted.get();
  const std::lock_guard lock(mutex_);
  failures_[{task.backend->name, task.kernel_info().name}].push_back(std::move(noted));
}

std::vector<Suggestion> Suggester::suggest(int jobs) {
  std::vector<std::vector<FailedTask>> of_kernels;
  for (auto& [name, failures] : std::exchange(failures_, {}))
    of_kernels.push_back(std::move(failures));
  std::vector<Suggestion> suggestions(of_kernels.size());
  parallel_for(std::ssize(of_kernels), jobs, [&](int64_t number, size_t) {
    suggestions[number] = Inquiry(of_kernels[number], seconds_).conclude();
  });
  if (interrupted()) suggestions.clear();
  return suggestions;
}

}  // namespace assay
