#include "cli/run_log.h"

#include <algorithm>

#include "framework/support/files.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/junit.h"

namespace assay {
namespace {

constexpr size_t failures_shown_per_kernel = 3;
constexpr double least_seconds_between_saves = 5;

void print_indented(const std::string& text) {
  const std::string shown = printable(text);
  for (const std::string_view line : split(shown, '\n')) fmt::print("  {}\n", line);
}

std::string heading(const Result& result) {
  const std::string setting = setting_label(result);
  return one_line(kernel_label(result) + (result.cpu.empty() ? "" : " (" + setting + ")"));
}

}  // namespace

std::vector<Option> LogOptions::options() {
  return {{"--json", &json, "Write the results to this file"},
          {"--junit", &junit, "Write a JUnit report to this file"},
          {"--known", &known, "Accept the failures that this file lists"}};
}

RunLog::RunLog(const LogOptions& options, const Selection& selection, const Program& program)
    : options_(options),
      known_(options.known.empty() ? KnownFailures() : KnownFailures(options.known)),
      results_{current_context(program.command), {}},
      next_save_(least_seconds_between_saves) {
  for (const std::string& path : {options.json, options.junit}) {
    if (!path.empty()) require_writable(path);
  }
  const Shard shard = parse_shard(selection.shard);
  context().seed = selection.seed;
  context().shard = shard.index;
  context().shard_count = shard.count;
}

void RunLog::describe(const Backends& backends) {
  missing_ = backends.missing;
  std::vector<DeviceInfo>& devices = context().devices;
  for (const Backend& backend : backends.found) {
    const auto same = [&](const DeviceInfo& device) {
      return device.name == backend.hardware().name;
    };
    if (std::none_of(devices.begin(), devices.end(), same)) devices.push_back(backend.hardware());
  }
  handle_interrupts();
}

void RunLog::add(Result& result) {
  known_.mark(result);
  tally_.add(result);
  if (is_unexpected(result)) print_failure(result);
  results().push_back(result);
}

void RunLog::replace(size_t index, Result& result) {
  known_.mark(result);
  if (is_unexpected(result) && !is_unexpected(results()[index])) print_failure(result);
  results()[index] = result;
}

void RunLog::print_failure(const Result& result) {
  FailureGroup& group = failures_[heading(result)];
  ++group.count;
  // Failures that shrink to one case are one fault.
  const std::string& fault = result.shrunk.empty() ? result.case_line : result.shrunk;
  if (group.shown.size() >= failures_shown_per_kernel ||
      std::find(group.shown.begin(), group.shown.end(), fault) != group.shown.end()) {
    return;
  }
  group.shown.push_back(fault);

  clear_progress();
  const char* label = result.status == Status::crash     ? "CRASH"
                      : result.status == Status::timeout ? "TIMEOUT"
                                                         : "FAIL";
  fmt::print("{}  {}   {}\n", label, heading(result), one_line(result.case_line));
  if (!result.source.empty()) print_indented("from " + result.source);
  print_indented(result.message);
  if (result.error_map.size() > 1) print_indented(result.error_map);
  if (!result.shrunk.empty()) {
    print_indented("smallest failing case:  " + result.shrunk +
                   (result.note.empty() ? "" : "   (" + result.note + ")"));
  }
  print_indented(result.repro);
  fmt::print("\n");
}

void RunLog::advance(double share) {
  progress_.update(share, tally_.text());
  if (seconds() < next_save_) return;
  // Even a run that is killed keeps most of its results, at a cost that stays a small share.
  const double before = seconds();
  context().interrupted = true;
  if (!options_.json.empty()) write_results(options_.json, results_);
  next_save_ = seconds() + std::max(least_seconds_between_saves, 50 * (seconds() - before));
}

void RunLog::save() const {
  if (!options_.json.empty()) write_results(options_.json, results_);
  if (!options_.junit.empty()) replace_file(options_.junit, junit_report(results_));
}

int RunLog::finish() {
  clear_progress();
  context().interrupted = interrupted();
  const bool empty_shard = context().shard_count > 1 && results().empty();
  if (!results().empty() || empty_shard) save();

  for (const auto& [kernel, group] : failures_) {
    if (group.count == group.shown.size()) continue;
    fmt::print("{} failed on {} cases, of which {} {} shown\n", kernel, group.count,
               group.shown.size(), group.shown.size() == 1 ? "is" : "are");
  }
  for (const std::string& sentence : known_.now_passing(results())) {
    fmt::print("{}\n", one_line(sentence));
  }
  for (const std::string& sentence : missing_) fmt::print("{}\n", one_line(sentence));
  const Tally total = tally(results());
  fmt::print("{}{} in {:.1f} s\n", interrupted() ? "Interrupted: " : "", total.text(), seconds());

  if (interrupted()) return exit_interrupted;
  if (total.failed > 0) return exit_failure;
  if (total.passed + total.known > 0 || empty_shard) return exit_ok;
  if (results().empty())
    refuse("nothing ran: no selected backend has a kernel for the selected cases");
  refuse("nothing ran: every case is unsupported; the first, on {}: {}", results()[0].backend,
         results()[0].message);
}

}  // namespace assay
