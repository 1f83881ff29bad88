#include "report/run_log.h"

#include <fmt/ranges.h>

#include <exception>
#include <set>
#include <tuple>
#include <utility>

#include "framework/results/evidence.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/file_sinks.h"
#include "report/summary.h"

namespace assay {
namespace {

// Takes out of `planned` what is already missing for a cause of its own.
void drop_explained(std::vector<Missing>& planned, const std::vector<Missing>& explained) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> lines;
  for (const Missing& work : explained) {
    for (const MissingCase& each : work.cases)
      lines.emplace(work.backend, work.cpu, each.case_line);
  }
  for (Missing& work : planned) {
    std::erase_if(work.cases, [&](const MissingCase& each) {
      return lines.contains({work.backend, work.cpu, each.case_line});
    });
  }
}

// Nobody asked for that very case, so it is no part of the run.
bool is_declined_draw(const Result& result) {
  return result.generated && result.status == Status::unsupported &&
         result.omission == Omission::declined;
}

}  // namespace

void RunLog::open(const RunFiles& files) {
  require_distinct(files);
  std::exception_ptr first_error;
  using MakeSink = std::unique_ptr<ResultSink> (*)(const std::string&, const Results&);
  const auto take_over = [&](const std::string& path, MakeSink make_sink) {
    if (path.empty()) return;
    try {
      older_files_.emplace_back(path);
      if (make_sink != nullptr) files_.push_back(make_sink(path, run_));
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
    }
  };
  take_over(files.json, json_sink);
  take_over(files.junit, junit_sink);
  take_over(files.googletest_output, nullptr);
  take_over(files.benchmark_output, nullptr);
  if (first_error) std::rethrow_exception(first_error);

  // Only this file has it, and asking git takes time.
  if (!files.json.empty()) run_.context.commit = working_commit();
  if (!files.known.empty()) known_ = KnownFailures(files.known);
}

void RunLog::start(const Backends& backends) {
  for (const std::string& sentence : backends.absent) console_.remark(sentence);
  for (const Backend& backend : backends.found) describe(backend.hardware());
  handle_interrupts();
}

void RunLog::expect(const std::vector<Missing>& planned) {
  planned_ = planned;
  for (const auto& file : files_) file->expect(planned);
}

void RunLog::keep(const Result& result) {
  if (is_declined_draw(result)) return;
  for (const auto& file : files_) file->keep(result);
}

void RunLog::add(Result& result) {
  if (is_declined_draw(result)) return declined_draws_.results.push_back(result);
  mark(result);
  console_.add(result);
  run_.results.push_back(result);
}

void RunLog::replace(size_t number, Result& result) {
  mark(result);
  if (result.status != run_.results.at(number).status) keep(result);
  console_.replace(number, result);
  run_.results.at(number) = result;
}

void RunLog::miss(const Missing& work) {
  if (work.cases.empty()) {
    run_.context.errors.push_back(fmt::format("{}: {}", work.backend, work.cause));
  } else {
    add_missing(run_.context.missing, work);
  }
}

void RunLog::describe(const DeviceInfo& device) { add_device(run_.context, device); }

void RunLog::advance(double share) { console_.advance(share); }

void RunLog::settle() {
  RunContext& context = run_.context;
  context.interrupted = interrupted();
  if (planned_.empty()) return;
  ResultIndex(run_).drop_answered(planned_, context.seed);
  declined_draws_.context.seed = context.seed;
  ResultIndex(declined_draws_).drop_answered(planned_, context.seed);
  drop_explained(planned_, context.missing);
  for (Missing& work : std::exchange(planned_, {})) {
    work.cause = "the run ended before them";
    if (!work.cases.empty()) context.missing.push_back(std::move(work));
  }
}

bool RunLog::is_in_vain() const {
  return !may_be_empty_ && standing_of(run_) == Standing::nothing_ran;
}

void RunLog::save() {
  saved_ = true;
  for (const auto& file : files_) {
    try {
      file->finish();
    } catch (const InputError& error) {
      unsaved_.emplace_back(error.what());
    }
  }
  const bool is_whole = unsaved_.empty() && gaps(run_).empty() && !is_in_vain();
  for (const OlderFile& older : older_files_) {
    if (is_whole) older.discard();
    const std::string whereabouts = older.whereabouts();
    if (whereabouts.empty()) continue;
    fmt::print(stderr, "An earlier run's file is kept as {}\n", one_line(whereabouts));
  }
}

void RunLog::finish() {
  clear_progress();
  settle();
  if (run_.results.empty() && is_in_vain()) {
    run_.context.errors.emplace_back(
        "nothing ran: no selected backend has a kernel for the selected cases");
  }
  save();
  if (!run_.context.idle_kernels.empty()) console_.remark(idle_kernels_text(run_.context));
  for (const std::string& sentence : known_.stale_entries(run_.results)) console_.remark(sentence);
  // Otherwise they are the cause of the exit status, and are printed as that.
  if (standing_of(run_) == Standing::failed) {
    for (const std::string& gap : gaps(run_)) console_.remark("Incomplete: " + gap);
  }
  console_.finish();
}

void RunLog::abandon(const std::string& error) {
  if (saved_) return;
  clear_progress();
  settle();
  run_.context.errors.push_back(error);
  save();
}

int RunLog::exit_status() const {
  if (!unsaved_.empty()) refuse("{}", fmt::join(unsaved_, "\n"));
  if (was_interrupted()) return exit_interrupted;
  const Standing standing = standing_of(run_);
  if (standing == Standing::incomplete) refuse("{}", fmt::join(gaps(run_), "\n"));
  if (is_in_vain()) {
    const Result& first = run_.results.front();
    refuse("nothing ran: every case is unsupported; the first, on {}: {}", first.backend,
           first.message);
  }
  return standing == Standing::failed ? exit_failure : exit_ok;
}

}  // namespace assay
