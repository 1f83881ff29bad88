#include "cli/options.h"
#include "cli/run_frame.h"
#include "datasets/cases_file.h"
#include "framework/backend/cores.h"
#include "framework/support/text.h"
#include "report/summary.h"
#include "report/validation_summary.h"
#include "validation/fixture.h"
#include "validation/googletest_flags.h"
#include "validation/rerun.h"
#include "validation/tailoring/tailored_cases.h"
#include "validation/task_result.h"

namespace assay {
namespace {

struct ValidateOptions : CheckOptions {
  const CLI::Option* timeout = nullptr;
  bool list_only = false;
  SpeltReplay replay;
  std::string after_file;
};

SpeltReplay replay_asked_for(const ValidateOptions& options) {
  SpeltReplay replay = options.replay;
  if (options.after_file.empty()) return replay;
  const std::vector<std::string> lines = read_case_lines(options.after_file);
  if (lines.empty()) refuse("{}: it holds no case", options.after_file);
  replay.history.insert(replay.history.begin(), lines.begin(), lines.end());
  return replay;
}

int run_plan(const Plan& plan, const Replays& replays, const ConclusionRequest& conclusion,
             const ValidateOptions& options, Program& program) {
  RunLog& log = *program.log;
  Validator validator(program.registry.catalogue(), options.explain, plan.settings->max_memory, log,
                      replays);
  run_tests(plan, validator, options.jobs, log, [&](std::span<const PlannedCase> selected) {
    add_unmapped(plan, log);
    suggest_contracts(validator, options.jobs, log);
    return conclude_run(selected, conclusion, log);
  });
  if (options.list_only) return exit_ok;
  log.clear_progress();
  print_validation_summary(log.results());
  log.finish();
  return log.exit_status();
}

// What a run lacks that it cannot name case by case, and that no rerun can make up for.
std::vector<std::string> gaps_beyond_a_rerun(RunContext earlier) {
  if (!earlier.missing.empty()) {
    earlier.interrupted = false;
    earlier.errors.clear();
    earlier.missing.clear();
  }
  return gaps(earlier);
}

// A check of its case line would run other inputs than the sweep that failed, and might pass.
std::vector<std::string> take_out_accuracy(std::vector<Result>& results) {
  std::vector<std::string> gaps;
  for (const Result& result : results) {
    if (!result.accuracy || !is_unexpected(result)) continue;
    gaps.push_back(fmt::format("{} failed in a sweep; run {}", kernel_label(result), result.repro));
  }
  std::erase_if(results, [](const Result& result) { return result.accuracy != nullptr; });
  return gaps;
}

// A node that no case expresses has no line to run again.
std::vector<std::string> unmapped_failures(const std::vector<Result>& results) {
  std::vector<std::string> gaps;
  for (const Result& result : results) {
    if (is_caseless(result) && is_unexpected(result) && result.backend == reference_name) {
      gaps.push_back(fmt::format("{} is not mapped", result.source));
    }
  }
  return gaps;
}

int rerun_failed(ValidateOptions& options, Program& program) {
  Selection& selection = options.selection;
  const std::string& path = options.files.rerun_failed;
  if (!selection.cases.needs_default_suite()) {
    refuse("--rerun-failed takes its cases from the results, so name no others");
  }
  selection.cases.shard = {};
  RunLog& log = begin_run(selection, options.files, program);
  Results earlier = read_results(path);
  const std::vector<std::string> failed_sweeps = take_out_accuracy(earlier.results);
  if (options.timeout->empty() && earlier.context.timeout_seconds > 0) {
    selection.settings.timeout_seconds = earlier.context.timeout_seconds;
    log.context().timeout_seconds = earlier.context.timeout_seconds;
  }
  std::vector<std::string>& contracts = selection.backends.contracts;
  for (const std::string& option : earlier.context.contracts) {
    if (std::ranges::count(contracts, option) == 0) contracts.push_back(option);
  }
  log.context().contracts = contracts;
  std::vector<std::string> left_open = gaps_beyond_a_rerun(earlier.context);
  left_open.insert(left_open.end(), failed_sweeps.begin(), failed_sweeps.end());
  std::ranges::move(unmapped_failures(earlier.results), std::back_inserter(left_open));
  for (const std::string& gap : left_open) {
    log.context().errors.push_back(fmt::format("a rerun cannot complete {}: {}", path, gap));
  }

  const std::vector<OpenWork> open = open_work_of(earlier);
  if (open.empty() && standing_of(earlier) != Standing::failed) {
    if (failed_sweeps.empty()) fmt::print("Nothing failed in {}\n", path);
    log.allow_empty();
  }
  std::optional<Rerun> rerun;
  with_context(path, [&] {
    rerun.emplace(open, selection, selection.settings.threads_were_given, program.registry);
  });
  log.start(rerun->backends());

  const auto failed_for_idling = [](const Result& result) {
    return is_unexpected(result) && result.case_line == every_case_line;
  };
  const bool has_idle_kernel = std::ranges::any_of(earlier.results, failed_for_idling);
  const ConclusionRequest conclusion{
      .looks_for_idle_kernels = has_idle_kernel, .idle_kernels_fail = true, .earlier = &earlier};
  return run_plan(rerun->plan(), rerun->replays(), conclusion, options, program);
}

void report_unsanitized(const Plan& plan) {
  for (const auto& [sanitizer, count] : plan.too_large_for) {
    const auto is_sanitized = [](const TaskGroup& group) {
      return group.backend->machine.sanitizer != nullptr;
    };
    const auto has_sanitized = [&](const PlannedCase& planned) {
      return std::ranges::any_of(planned.groups, is_sanitized);
    };
    if (plan.in_other_shards.empty() && std::ranges::none_of(plan.cases, has_sanitized)) {
      refuse("--sanitize applies to nothing: every case is too large for {}", sanitizer->name);
    }
    fmt::print("{} large cases run on the device, not under {}\n", count, sanitizer->name);
  }
}

CaseSource case_source(const ValidateOptions& options) {
  const CaseSelection& cases = options.selection.cases;
  if (!options.files.rerun_failed.empty()) return CaseSource::named;
  if (!cases.suites.empty() || !cases.names_cases()) return CaseSource::suite;
  return cases.lines.empty() ? CaseSource::files : CaseSource::named;
}

int validate(ValidateOptions& options, Program& program) {
  Selection& selection = options.selection;
  selection.settings.requires_unusual_dtypes = selection.asks_for_unusual_dtypes();
  const GoogleTestFlags flags = use_googletest_flags(program.passthrough);
  selection.settings.case_source = case_source(options);
  selection.settings.may_move_values =
      options.files.rerun_failed.empty() && !selection.cases.names_cases();
  options.list_only = flags.list_only;
  options.files.googletest_output = flags.output_file;
  if (flags.list_only) options.files.json = options.files.junit = "";
  if (!options.files.rerun_failed.empty()) return rerun_failed(options, program);

  selection.cases.shard = shard_within(selection.cases.shard, flags.shard);
  const auto is_nightly = [](const std::string& suite) { return lower_case(suite) == "nightly"; };
  if (std::ranges::any_of(selection.cases.suites, is_nightly)) {
    selection.backends.default_cpus = nightly_cores();
  }
  const Catalogue& catalogue = program.registry.catalogue();
  RunLog& log = begin_run(selection, options.files, program);
  const Backends backends = select_backends(selection, catalogue);
  CaseList cases =
      select_cases(cases_to_read(selection, backends, catalogue), program.registry, Fills::every,
                   tailoring_for(selection, backends.found, catalogue, options.jobs));
  print_coverage(cases);
  begin_on(backends, selection, cases.cases, log);

  const Backends unsanitized = select_unsanitized(selection, catalogue);
  const TuningCache tunings;
  const PlanRequest request{.settings = selection.settings,
                            .backends = backends.found,
                            .tunings = tunings,
                            .coverage = selection.coverage(),
                            .goldens = selection.goldens(),
                            .unsanitized = unsanitized.found};
  const Plan plan = make_plan(std::move(cases), request);
  report_unsanitized(plan);
  Replays replays;
  replays.add_to_every_task(plan, replay_asked_for(options), catalogue);
  return run_plan(plan, replays, conclusion_for(selection, plan, request), options, program);
}

}  // namespace

void define_validate(CLI::App& command, Program& program) {
  ValidateOptions& options = run_with(command, program, validate);
  add_check_options(command, program, options);
  CLI::Option* const rerun =
      command.add_option("--rerun-failed", options.files.rerun_failed,
                         "Run only what failed or is missing in this results file");
  command
      .add_option("--after", options.replay.history,
                  "A case to run before each check, in a fresh worker; may be repeated")
      ->type_name("[KERNEL: ]LINE")
      ->allow_extra_args(false)
      ->excludes(rerun);
  command.add_option("--after-file", options.after_file, "A file with such a case on each line")
      ->type_name("FILE")
      ->excludes(rerun);
  command
      .add_option("--attempts", options.replay.attempts,
                  "Make each check in this many fresh workers, up to the first failure")
      ->transform(positive_whole_number())
      ->excludes(rerun);
  options.timeout = command.get_option("--timeout");
}

}  // namespace assay
