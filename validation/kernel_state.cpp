#include "validation/kernel_state.h"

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

KernelRunner::KernelRunner(const KernelOptions& options, Activity activity)
    : selection_(selection_for(options, activity)),
      backends_(select_backends(selection_, fixture_registry().catalogue())),
      unsanitized_(select_unsanitized(selection_, fixture_registry().catalogue())) {
  if (backends_.found.empty()) refuse("the backend {} has no kernels", options.backend);
  // A Kernel has one set of options for checking and timing.
  if (activity == Activity::checking) require_effect(selection_, backends_);
}

Plan KernelRunner::plan(const TestCase& test_case) const {
  if (!test_case.parsed) refuse("a TestCase must come from a CaseSet");
  PlanRequest request{.settings = selection_.settings,
                      .backends = backends_.found,
                      .tunings = tunings_,
                      .goldens = Goldens::reported_if_wrong};
  if (test_case.from_suite) request.unsanitized = unsanitized_.found;
  return make_plan({.cases = {*test_case.parsed}}, request);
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
  const Plan plan = state.checking->plan(test_case);
  const PlannedCase& planned = plan.cases.front();
  ValidatedCase validated =
      state.validator->validate(planned, *plan.settings, state.checking->workers());

  CaseResults all;
  for (Checked* checked : {&validated.goldens, &validated.groups.front()}) {
    std::ranges::move(checked->results, std::back_inserter(all.results));
    for (const Missing& work : checked->missing) all.results.push_back(not_run(work));
  }
  for (const Suggestion& suggestion : state.validator->suggest_contracts(/*jobs=*/1)) {
    for (Result& result : all.results) suggestion.annotate(result);
  }
  return all;
}

}  // namespace assay
