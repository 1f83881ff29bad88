#include "report/console_sink.h"

#include <algorithm>

#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {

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
  // Failures that shrink to one case are one fault.
  const std::string& fault = result.shrunk.empty() ? result.case_line : result.shrunk;
  if (failures.shown.size() >= most_shown || std::ranges::count(failures.shown, fault) > 0) return;
  failures.shown.push_back(fault);

  clear_progress();
  fmt::print("{}\n", one_line(result_heading(result)));
  const std::string details = printable(result_details(result));
  for (const std::string_view line : split(details, '\n')) fmt::print("  {}\n", line);
  fmt::print("\n");
}

void ConsoleSink::finish() {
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
