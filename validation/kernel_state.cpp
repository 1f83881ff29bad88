#include "validation/kernel_state.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/backend/installation.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::vector<std::string> list_of(const std::string& item) {
  if (item.empty()) return {};
  return {item};
}

Selection selection_for(const KernelOptions& options, Activity activity) {
  if (options.plugin.empty() == options.backend.empty()) {
    refuse("a Kernel needs either a plugin or a backend");
  }
  const int threads = options.threads.value_or(default_threads(activity));
  if (threads <= 0 || !(options.timeout_seconds > 0)) {
    refuse("a Kernel's threads and timeout_seconds must be more than 0");
  }
  const bool is_timing = activity == Activity::timing;
  const std::string program = find_program("assay");

  Selection selection;
  selection.backends.names = list_of(options.backend);
  selection.backends.plugins = list_of(options.plugin);
  selection.backends.device = options.device;
  selection.backends.cpus = list_of(options.cpu);
  selection.backends.launcher = options.launcher;
  selection.backends.worker = options.worker;
  selection.backends.python = options.python;
  selection.backends.threads = options.threads.value_or(1);
  selection.backends.library_path = options.library_path;
  if (!options.contract.empty()) {
    const std::string glob = options.name.empty() ? "*" : options.name;
    selection.backends.contracts = {glob + ": " + options.contract};
  }
  selection.backends.sanitize = options.sanitize && !is_timing;
  selection.backends.counting = is_timing ? Counting::emulated : Counting::none;
  selection.settings = {.activity = activity,
                        .program = program.empty() ? "assay" : shell_quoted(program),
                        .op_files = fixture_registry().op_files(),
                        .kernel_globs = list_of(options.name),
                        .seed = options.seed,
                        .threads = threads,
                        .timeout_seconds = options.timeout_seconds,
                        .cold = options.cold,
                        .threads_were_given = options.threads.has_value()};
  return selection;
}

// A fixture has no third outcome, so a test that could not run fails.
Result not_run(const Missing& work) {
  return {.case_line = work.cases.front().case_line,
          .backend = work.backend,
          .kernel = work.kernel,
          .status = Status::fail,
          .message = "not run: " + work.cause};
}

}  // namespace

KernelRunner::KernelRunner(Selection selection, const Catalogue& catalogue)
    : selection_(std::move(selection)),
      backends_(select_backends(selection_, catalogue)),
      unsanitized_(select_unsanitized(selection_, catalogue)) {
  if (backends_.found.empty()) {
    refuse("the backend {} has no kernels", fmt::join(selection_.backends.names, ","));
  }
  // A Kernel has one set of options for checking and timing.
  if (selection_.settings.activity == Activity::checking) require_effect(selection_, backends_);
}

KernelRunner::KernelRunner(const KernelOptions& options, Activity activity)
    : KernelRunner(selection_for(options, activity), fixture_registry().catalogue()) {}

Plan KernelRunner::plan(const TestCase& test_case) const {
  if (!test_case.parsed) refuse("a TestCase must come from a CaseSet");
  PlanRequest request{.settings = selection_.settings,
                      .backends = backends_.found,
                      .tunings = tunings_,
                      .goldens = Goldens::reported_if_wrong};
  if (test_case.from_suite) request.unsanitized = unsanitized_.found;
  Plan plan = make_plan({.cases = {*test_case.parsed}}, request);
  // A run leaves out a generated case that no kernel is offered. A test needs an answer.
  if (plan.cases.empty()) {
    const Case* const left_out = &plan.storage.front();
    plan.cases.push_back(
        {.test_case = left_out, .groups = {{left_out, &backend(), plan.settings}}});
  }
  return plan;
}

CaseResults KernelRunner::check(const TestCase& test_case, Validator& validator) {
  const Plan planned = plan(test_case);
  ValidatedCase validated = validator.validate(planned.cases.front(), *planned.settings, workers_);

  CaseResults all{std::move(validated.goldens.results)};
  for (Checked& checked : validated.groups) {
    std::ranges::move(checked.results, std::back_inserter(all.results));
    for (const Missing& work : checked.missing) all.results.push_back(not_run(work));
  }
  for (const Missing& work : validated.goldens.missing) all.results.push_back(not_run(work));
  return all;
}

void add_suggestions(Validator& validator, CaseResults& checked) {
  for (const Suggestion& suggestion : validator.suggest_contracts(/*jobs=*/1)) {
    for (Result& result : checked.results) suggestion.annotate(result);
  }
}

Kernel::Kernel(KernelOptions options) : state_(new State{std::move(options)}) {}

CaseResults check(const Kernel& kernel, const TestCase& test_case) {
  Kernel::State& state = kernel.state();
  const std::lock_guard lock(state.turn);
  if (!state.checking) {
    state.checking.emplace(state.options, Activity::checking);
    const ExplainOptions explain{.shrink_seconds = state.options.shrink_seconds,
                                 .shrink_seconds_are_per_failure = true,
                                 .suggest_seconds = state.options.suggest_seconds};
    state.validator.emplace(fixture_registry().catalogue(), explain, default_max_memory,
                            state.no_sink);
  }
  CaseResults checked = state.checking->check(test_case, *state.validator);
  add_suggestions(*state.validator, checked);
  return checked;
}

}  // namespace assay
