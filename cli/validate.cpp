#include <algorithm>
#include <cstdlib>
#include <map>

#include "cli/check_settings.h"
#include "cli/commands.h"
#include "cli/rerun.h"
#include "framework/support/text.h"
#include "report/validation_summary.h"
#include "validation/fixture.h"

namespace assay {
namespace {

struct Settings {
  CheckSettings check;
  std::string rerun_failed;
};

// Oclgrind interprets each work-item, so a suite's large cases would take it minutes each. They
// run on the device instead, through a twin of each sanitized backend.
bool is_large_for_oclgrind(const Case& test_case) {
  return tensor_bytes(test_case.signature) > 0x1p16 || case_cost(test_case).flops > 1e5;
}

// From the index of each sanitized backend to that of its twin, which is appended.
std::map<size_t, size_t> add_plain_twins(Selection selection, const Program& program,
                                         std::vector<Backend>& backends) {
  std::map<size_t, size_t> twins;
  if (!selection.backends.sanitize || selection.names_cases()) return twins;
  selection.backends.sanitize = false;
  for (Backend& plain : select_backends(selection, program).found) {
    const auto sanitized = std::find_if(backends.begin(), backends.end(), [&](const Backend& each) {
      return each.machine.sanitizer && each.name == plain.name;
    });
    if (sanitized == backends.end()) continue;
    twins[sanitized - backends.begin()] = backends.size();
    backends.push_back(std::move(plain));
  }
  return twins;
}

void move_large_cases(const std::map<size_t, size_t>& twins, std::vector<Task>& tasks) {
  size_t moved = 0;
  for (Task& task : tasks) {
    for (size_t& backend : task.backends) {
      if (!twins.contains(backend) || !is_large_for_oclgrind(task.test_case)) continue;
      backend = twins.at(backend);
      ++moved;
    }
  }
  if (moved > 0) fmt::print("{} large cases run on the device, not under Oclgrind\n", moved);
}

std::vector<Task> pair_with_backends(std::vector<Case> cases, const Selection& selection,
                                     const std::vector<Backend>& backends) {
  std::map<const Op*, std::vector<size_t>> by_op;
  std::vector<Task> tasks;
  for (Case& test_case : cases) {
    const auto [known, is_new] = by_op.try_emplace(test_case.op);
    for (size_t i = 0; is_new && i < backends.size(); ++i) {
      if (backends[i].plugin.empty() || concerns(selection, backends[i], *test_case.op)) {
        known->second.push_back(i);
      }
    }
    std::vector<size_t> chosen = known->second;
    if (test_case.expect.empty()) {
      std::erase_if(chosen, [&](size_t i) { return backends[i].plugin.empty(); });
    }
    if (!chosen.empty()) tasks.push_back({std::move(test_case), std::move(chosen)});
  }
  return tasks;
}

// A plugin of one op should not wait for the cases of all the others to be read.
Selection narrowed(Selection selection, const Backends& backends, const Program& program) {
  if (!selection.ops.empty() || selection.names_cases() || selects_reference(selection))
    return selection;
  for (const Op& op : program.catalogue.ops()) {
    const auto wants = [&](const Backend& backend) { return concerns(selection, backend, op); };
    if (std::any_of(backends.found.begin(), backends.found.end(), wants))
      selection.ops.push_back(op.name);
  }
  return selection;
}

// One core without extensions, one with fp16 and dotprod, and one with all.
void add_nightly_cores(Selection& selection) {
  const auto is_nightly = [](const std::string& name) { return lower_case(name) == "nightly"; };
  if (selection.backends.cpus.empty() &&
      std::any_of(selection.suites.begin(), selection.suites.end(), is_nightly)) {
    selection.backends.default_cpus = nightly_cores();
  }
}

// GoogleTest's sharding variables, which count from 0, make a shard like --shard.
void record_test_shard(RunContext& context) {
  const char* index = std::getenv("GTEST_SHARD_INDEX");
  const char* count = std::getenv("GTEST_TOTAL_SHARDS");
  if (context.shard_count > 0 || index == nullptr || count == nullptr) return;
  context.shard = static_cast<int>(parse_integer(index)) + 1;
  context.shard_count = static_cast<int>(parse_integer(count));
}

int validate(Settings& settings, const Program& program) {
  Selection& selection = settings.check.selection;
  std::optional<Rerun> rerun;
  if (!settings.rerun_failed.empty()) {
    if (selection.names_cases() || !selection.suites.empty()) {
      refuse("--rerun-failed takes its cases from the results, so name no others");
    }
    if (rerun.emplace(settings.rerun_failed).empty()) {
      fmt::print("Nothing failed in {}\n", settings.rerun_failed);
      return exit_ok;
    }
    rerun->adopt_cores(selection);
  }
  add_nightly_cores(selection);
  RunLog log(settings.check.log, selection, program);
  record_test_shard(log.context());
  const ValidationOptions options = settings.check.validation_options(program);
  Backends backends = select_backends(selection, program);
  CaseList cases = rerun ? CaseList{}
                         : select_cases(narrowed(selection, backends, program), program,
                                        Fills::every, "precommit");
  log.describe(backends);
  if (selects_reference(selection) || rerun) {
    backends.found.insert(backends.found.begin(), reference_backend());
  }
  std::vector<Task> tasks =
      rerun ? rerun->tasks(selection, program, backends.found)
            : pair_with_backends(std::move(cases.cases), selection, backends.found);
  if (!rerun) move_large_cases(add_plain_twins(selection, program, backends.found), tasks);

  double total = 0;
  double done = 0;
  const auto collect = [&](std::vector<Result>& results) {
    for (Result& result : results) {
      if (!rerun || rerun->concerns(result)) log.add(result);
    }
    log.advance(++done / total);
  };
  const TestObserver observer{[&](size_t tests) { total += static_cast<double>(tests); }, collect};
  Validator validator(backends.found, program.catalogue, options);
  if (!run_tests(tasks, backends.found, validator, settings.check.jobs, program.passthrough,
                 observer)) {
    return exit_ok;
  }
  for (const Unmapped& unmapped : cases.unmapped) {
    Result result = unmapped_result(unmapped);
    log.add(result);
  }
  log.clear_progress();
  print_validation_summary(log.results());
  return log.finish();
}

}  // namespace

Command validate_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = settings->check.options();
  options.push_back(
      {"--rerun-failed", &settings->rerun_failed, "Run only what failed in this results file"});
  return {"validate", "Check kernels against the oracle; by default on the suite precommit",
          std::move(options),
          [settings](const Program& program) { return validate(*settings, program); }};
}

}  // namespace assay
