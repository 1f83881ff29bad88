#include "validation/kernel_state.h"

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
  selection.backends.library_path = options.library_path;
  selection.backends.sanitize = options.sanitize && !is_timing;
  selection.backends.counting = is_timing ? Counting::emulated : Counting::none;
  selection.settings = {.activity = activity,
                        .program = program.empty() ? "assay" : shell_quoted(program),
                        .op_files = fixture_registry().op_files(),
                        .kernel_globs = list_of(options.name),
                        .seed = options.seed,
                        .threads = threads,
                        .timeout_seconds = options.timeout_seconds,
                        .cold = options.cold};
  return selection;
}

}  // namespace

KernelRunner::KernelRunner(const KernelOptions& options, Activity activity)
    : selection_(selection_for(options, activity)),
      backends_(select_backends(selection_, fixture_registry().catalogue())),
      unsanitized_(select_unsanitized(selection_, fixture_registry().catalogue())) {
  if (backends_.found.empty()) refuse("the backend {} has no kernels", options.backend);
}

Plan KernelRunner::plan(const TestCase& test_case) const {
  if (!test_case.parsed) refuse("a TestCase must come from a CaseSet");
  PlanRequest request{
      .settings = selection_.settings, .backends = backends_.found, .tunings = tunings_};
  if (test_case.from_suite) request.unsanitized = unsanitized_.found;
  return make_plan({.cases = {*test_case.parsed}}, request);
}

Kernel::Kernel(KernelOptions options) : state_(new State{std::move(options)}) {}

CaseResults check(const Kernel& kernel, const TestCase& test_case) {
  Kernel::State& state = kernel.state();
  const std::lock_guard lock(state.turn);
  if (!state.checking) {
    state.checking.emplace(state.options, Activity::checking);
    state.validator.emplace(fixture_registry().catalogue(),
                            ExplainOptions{.shrink_seconds = state.options.shrink_seconds,
                                           .shrink_seconds_are_per_failure = true});
  }
  const Plan plan = state.checking->plan(test_case);
  ValidatedCase validated =
      state.validator->validate(plan.cases.front(), *plan.settings, state.checking->workers());
  CaseResults& checked = validated.groups.front();
  if (checked.results.empty()) refuse("no worker can be started for the kernel any more");
  return std::move(checked);
}

}  // namespace assay
