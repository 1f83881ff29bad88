#include "report/console_sink.h"

#include <algorithm>

#include "framework/results/reproducer_notes.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

void print_in_full(const Result& result) {
  fmt::print("{}\n", one_line(result_heading(result)));
  const std::string details = printable(result_details(result));
  for (const std::string_view line : split(details, '\n')) fmt::print("  {}\n", line);
  fmt::print("\n");
}

}  // namespace

void ConsoleSink::add(Result& result) {
  so_far_.add(result);
  if (is_unexpected(result)) print_failure(result);
}

void ConsoleSink::replace(size_t number, Result& result) {
  if (is_unexpected(result) && !is_unexpected(run_.results.at(number))) print_failure(result);
}

void ConsoleSink::advance(double share) {
  if (progress_.is_due()) progress_.update(share, so_far_.text());
}

void ConsoleSink::print_failure(const Result& result) {
  constexpr size_t most_shown = 3;
  KernelFailures& failures = failures_[one_line(kernel_heading(result))];
  ++failures.count;
  if (is_untried(result)) return;
  // Failures that shrink to one case are one fault.
  const std::string& fault = result.shrunk.empty() ? result.case_line : result.shrunk;
  if (failures.shown.size() >= most_shown || std::ranges::count(failures.shown, fault) > 0) return;
  failures.shown.push_back(fault);

  clear_progress();
  print_in_full(result);
}

void ConsoleSink::finish() {
  // An untried reproducer is shown only for want of any other.
  for (const Result& result : run_.results) {
    if (!is_unexpected(result) || !is_untried(result)) continue;
    std::vector<std::string>& shown = failures_[one_line(kernel_heading(result))].shown;
    if (!shown.empty()) continue;
    shown.push_back(result.case_line);
    print_in_full(result);
  }
  for (const auto& [kernel, failures] : failures_) {
    const size_t shown = failures.shown.size();
    if (failures.count == shown) continue;
    fmt::print("{} failed on {} cases, of which {} {} shown\n", kernel, failures.count, shown,
               shown == 1 ? "is" : "are");
  }
  for (const std::string& sentence : remarks_) fmt::print("{}\n", one_line(sentence));
  if (run_.context.interrupted) {
    fmt::print("Interrupted: ");
  } else if (standing_of(run_) == Standing::incomplete) {
    fmt::print("Incomplete: ");
  }
  fmt::print("{} in {:.1f} s\n", tally(run_.results).text(), progress_.seconds());
}

}  // namespace assay
