#include "cli/check_settings.h"
#include "cli/commands.h"
#include "datasets/cases_file.h"
#include "framework/support/text.h"
#include "report/validation_summary.h"
#include "validation/fuzzer.h"
#include "validation/run_ahead.h"

namespace assay {
namespace {

struct Settings {
  CheckSettings check;
  double seconds = 60;
  uint64_t most_cases = max_cases;
};

std::vector<size_t> able_backends(const std::vector<Backend>& backends, const Case& test_case,
                                  const Selection& selection) {
  std::vector<size_t> able;
  for (size_t i = 0; i < backends.size(); ++i) {
    if (!candidate_kernels(backends[i], test_case, selection.kernels).empty()) able.push_back(i);
  }
  return able;
}

int fuzz(const Settings& settings, const Program& program) {
  const Selection& selection = settings.check.selection;
  check_case_count(settings.most_cases);
  RunLog log(settings.check.log, selection, program);
  const ValidationOptions options = settings.check.validation_options(program);
  std::vector<Case> starts = select_cases(selection, program, Fills::unset, "precommit").cases;
  const Backends backends = select_backends(selection, program);
  log.describe(backends);
  std::erase_if(starts, [&](const Case& start) {
    return able_backends(backends.found, start, selection).empty();
  });
  if (starts.empty()) return log.finish();

  const Fuzzer fuzzer(starts, program.catalogue, selection.seed);
  Validator validator(backends.found, program.catalogue, options);
  const double start = log.seconds();
  RunAhead run_ahead(validator, settings.check.jobs, [&](size_t number) -> std::optional<Task> {
    const bool out_of_time = number > 0 && log.seconds() - start > settings.seconds;
    if (out_of_time || number >= settings.most_cases) return std::nullopt;
    Case drawn = fuzzer.draw(number);
    std::vector<size_t> able = able_backends(backends.found, drawn, selection);
    return Task{std::move(drawn), std::move(able)};
  });
  for (size_t number = 0; auto task_results = run_ahead.collect(number); ++number) {
    for (std::vector<Result>& results : *task_results) {
      for (Result& result : results) log.add(result);
    }
    log.advance(std::min(1.0, (log.seconds() - start) / settings.seconds));
  }
  log.clear_progress();
  print_validation_summary(log.results());
  return log.finish();
}

}  // namespace

Command fuzz_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = settings->check.options();
  options.push_back({.name = "--time",
                     .value = &settings->seconds,
                     .help = "Seconds to fuzz for (60)",
                     .positive = true});
  options.push_back({.name = "--count",
                     .value = &settings->most_cases,
                     .help = "Stop after this many cases",
                     .positive = true});
  return {"fuzz", "Check kernels on new cases, drawn near the boundaries of the selected ones",
          std::move(options),
          [settings](const Program& program) { return fuzz(*settings, program); }};
}

}  // namespace assay
