#include <map>
#include <set>

#include "benchmark/tuner.h"
#include "cli/commands.h"
#include "cli/run_log.h"
#include "cli/timing_settings.h"
#include "framework/case/case_line.h"
#include "framework/support/statistics.h"
#include "framework/support/text.h"
#include "report/bench_summary.h"
#include "report/escape.h"

namespace assay {
namespace {

struct Settings : TimingSettings {
  LogOptions log;
  double seconds = 30;
};

void print_outcome(const Result& result, const KernelInfo& kernel, const TuneOutcome& outcome) {
  constexpr size_t rejections_shown = 5;
  fmt::print("{}   {}\n", one_line(kernel_label(result)), one_line(result.case_line));
  if (outcome.winner) {
    fmt::print("  {}: {}, {}\n", one_line(tuning_text(result.tuning)),
               result.median_ns > 0 ? duration_text(result.median_ns)
                                    : count_text(result.instructions) + " instructions",
               outcome.gain == 0   ? "where the defaults fail"
               : outcome.gain == 1 ? "the defaults"
                                   : fmt::format("{:.2f}x as fast as the defaults", outcome.gain));
  }
  fmt::print("  {} tried, {} declined, {} rejected\n", outcome.tried, outcome.declined,
             outcome.rejections.size());
  for (size_t i = 0; i < std::min(outcome.rejections.size(), rejections_shown); ++i) {
    const auto& [tuning, verdict] = outcome.rejections[i];
    fmt::print("  rejected {}: {}: {}\n", one_line(tuning_text(named_tuning(kernel, tuning))),
               name_of(verdict.status),
               one_line(verdict.message.substr(0, verdict.message.find('\n'))));
  }
}

struct Subject {
  const Case* test_case;
  const Backend* backend;
  size_t kernel;
};

// One case stands for its class of shapes.
std::vector<Subject> subjects_of(const CaseList& cases, const Backends& backends,
                                 const Selection& selection) {
  std::vector<Subject> subjects;
  std::set<std::pair<const KernelInfo*, std::string>> classes;
  for (const Case& test_case : cases.cases) {
    for (const Backend& backend : backends.found) {
      for (const size_t kernel : candidate_kernels(backend, test_case, selection.kernels)) {
        const KernelInfo& info = backend.kernels[kernel];
        if (!info.tunables.empty() && classes.emplace(&info, shape_class(test_case)).second) {
          subjects.push_back({&test_case, &backend, kernel});
        }
      }
    }
  }
  if (subjects.empty())
    refuse("nothing ran: no selected kernel has tunables for the selected cases");
  return subjects;
}

int tune(Settings& settings, const Program& program) {
  settings.choose_instrument();
  const Selection& selection = settings.selection;
  RunLog log(settings.log, selection, program);
  TuningCache cache;
  cache.file().require_writable();
  const CaseList cases = settings.cases(program);
  const Backends backends = select_backends(selection, program);
  for (const Backend& backend : backends.found) {
    if (backend.is_emulated() && !backend.machine.counts_instructions) {
      refuse("{} is emulated, and an emulated time cannot rank tunings", backend.name);
    }
  }
  log.describe(backends);

  const std::vector<Subject> subjects = subjects_of(cases, backends, selection);
  std::map<const Backend*, Tuner> tuners;
  for (size_t i = 0; i < subjects.size(); ++i) {
    const auto& [test_case, backend, kernel] = subjects[i];
    const KernelInfo& info = backend->kernels[kernel];
    Workload workload(*test_case, selection.seed);
    Tuner& tuner =
        tuners.try_emplace(backend, *backend, settings.timing, selection.seed, settings.seconds)
            .first->second;
    const TuneOutcome outcome = tuner.tune(workload, *test_case, kernel);
    if (interrupted()) break;

    Result result = blank_result(workload.fitted(), *backend, &info);
    result.threads = settings.timing.threads;
    result.cold = settings.timing.cold;
    apply(outcome.winner.value_or(Measurement{outcome.defaults}), workload.fitted(), info, result);
    if (is_failure(result.status)) {
      result.repro = reproducer(program.name + " validate", workload.fitted(), selection.seed,
                                *backend, &info);
    }
    log.clear_progress();
    if (outcome.winner) cache.store(*backend, info, *test_case, outcome.winner->tuning);
    if (result.status != Status::unsupported) print_outcome(result, info, outcome);
    log.add(result);
    log.advance(static_cast<double>(i + 1) / static_cast<double>(subjects.size()));
  }
  log.clear_progress();
  if (tally(log.results()).passed > 0) fmt::print("The winners are in {}\n", cache.file().path());
  return log.finish();
}

}  // namespace

Command tune_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = settings->options();
  for (Option& option : settings->log.options()) options.push_back(std::move(option));
  options.push_back({.name = "--time",
                     .value = &settings->seconds,
                     .help = "Seconds to search for each kernel and class of shapes (30)",
                     .positive = true});
  return {"tune", "Search kernels' tunables, and keep the winners for later runs",
          std::move(options),
          [settings](const Program& program) { return tune(*settings, program); }};
}

}  // namespace assay
