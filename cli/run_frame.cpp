#include "cli/run_frame.h"

#include <fmt/core.h>

#include <algorithm>

#include "framework/support/interrupts.h"
#include "report/escape.h"
#include "report/summary.h"
#include "validation/googletest_flags.h"
#include "validation/task_result.h"

namespace assay {
namespace {

// For arguments that may be wrong in any other way. Nothing if they are of no run.
std::optional<RunFiles> files_named_by(std::span<const char* const> words) {
  constexpr std::array<std::string_view, 5> runs{"validate", "bench", "tune", "fuzz", "accuracy"};
  if (words.size() < 2 || std::ranges::count(runs, std::string_view(words[1])) == 0) return {};
  RunFiles files;
  std::string googletest_output;
  CLI::App app;
  app.allow_extras();
  app.set_help_flag();
  app.option_defaults()->take_last();
  app.add_option("--json", files.json);
  app.add_option("--junit", files.junit);
  app.add_option("--gtest_output", googletest_output);
  app.add_option("--benchmark_out", files.benchmark_output);
  app.add_option("--known", files.known);
  app.add_option("--rerun-failed", files.rerun_failed);
  app.parse(static_cast<int>(words.size()), words.data());
  files.googletest_output = googletest_output_file(googletest_output);
  return files;
}

}  // namespace

RunLog& begin_run(Selection& selection, const RunFiles& files, Program& program) {
  TaskSettings& settings = selection.settings;
  settings.program = program.name;
  settings.op_files = program.registry.op_files();
  settings.max_memory = selection.cases.max_memory;

  RunContext context = current_context(program.command_line);
  context.seed = settings.seed;
  context.shard = selection.cases.shard.index;
  context.shard_count = selection.cases.shard.count;
  context.timeout_seconds = settings.timeout_seconds;
  context.contracts = selection.backends.contracts;
  if (!files.json.empty() || !files.junit.empty() || !files.googletest_output.empty() ||
      !files.benchmark_output.empty()) {
    outlive_console();
  }
  RunLog& log = program.log.emplace(std::move(context));
  log.open(files);
  return log;
}

void print_coverage(const CaseList& cases) {
  for (const std::string& line : cases.coverage) fmt::print(stderr, "{}\n", one_line(line));
}

void begin_on(const Backends& backends, const Selection& selection, std::span<const Case> cases,
              RunLog& log) {
  require_effect(selection, backends);
  log.start(backends);
  for (const FailedBackend& backend : backends.failed) {
    log.miss(missing_backend(backend, cases, selection.settings));
  }
}

ConclusionRequest conclusion_for(const Selection& selection, const Plan& plan,
                                 const PlanRequest& request) {
  const bool is_whole_suite = !selection.cases.names_cases() && selection.cases.filter.empty();
  return {.idle_kernels_fail = selection.settings.require_supported && is_whole_suite,
          .elsewhere = {plan.in_other_shards},
          .plan = &request};
}

void suggest_contracts(Validator& validator, int jobs, RunLog& log) {
  for (const Suggestion& suggestion : validator.suggest_contracts(jobs)) {
    log.annotate([&](Result& result) { suggestion.annotate(result); });
  }
}

std::vector<std::string> conclude_run(std::span<const PlannedCase> cases,
                                      const ConclusionRequest& request, RunLog& log) {
  log.settle();
  Conclusion conclusion = conclude(cases, log.run(), request);
  log.context().idle_kernels = std::move(conclusion.idle_kernels);
  log.context().compared_elsewhere = std::move(conclusion.compared_elsewhere);
  std::vector<std::string> sentences = gaps(log.run());
  for (Result& result : conclusion.results) {
    log.keep_and_add(result);
    if (is_unexpected(result)) sentences.push_back(kernel_label(result) + ": " + result.message);
  }
  return sentences;
}

void record_error(const std::string& error, std::span<const char* const> words, Program& program) {
  try {
    if (!program.log) {
      const std::optional<RunFiles> files = files_named_by(words);
      if (!files) return;
      program.log.emplace(current_context(program.command_line)).open(*files);
    }
  } catch (const std::runtime_error&) {
    // The first error is the one to tell.
    if (!program.log) return;
  }
  program.log->abandon(error);
}

}  // namespace assay
