#include <algorithm>
#include <set>

#include "benchmark/bench_run.h"
#include "benchmark/roofline.h"
#include "cli/commands.h"
#include "cli/run_log.h"
#include "cli/threshold.h"
#include "cli/timing_settings.h"
#include "framework/support/interrupts.h"
#include "report/bench_summary.h"
#include "report/findings_text.h"

namespace assay {
namespace {

struct Settings : TimingSettings {
  LogOptions log;
  std::string against;
  ThresholdOption threshold;
  std::string ceilings = "cached";
};

// A device's ceilings are found when the first kernel has been timed on it.
class Rooflines {
 public:
  Rooflines(const Settings& settings, std::vector<DeviceInfo>& devices)
      : settings_(settings), devices_(devices) {}

  void place(Result& result, const Backend& backend, const KernelInfo& kernel) {
    if (backend.is_emulated() || lower_case(settings_.ceilings) == "none") return;
    const DeviceInfo& used = kernel.target.uses_device ? backend.hardware() : backend.host;
    auto device = std::find_if(devices_.begin(), devices_.end(),
                               [&](const DeviceInfo& each) { return each.name == used.name; });
    if (device == devices_.end()) device = devices_.insert(device, used);
    if (sought_.insert(used.name).second) {
      find_ceilings(backend, settings_.selection.backends, kernel.target, settings_.timing.threads,
                    lower_case(settings_.ceilings) == "measure", *device);
    }
    place_on_roofline(*device, result);
  }

 private:
  const Settings& settings_;
  std::vector<DeviceInfo>& devices_;
  std::set<std::string> sought_;
};

// The old build, on each core that the new one runs on.
Backends find_baselines(const Settings& settings, const Backends& backends,
                        const Program& program) {
  if (settings.against.empty()) return {};
  if (backends.found.empty() || backends.found.front().plugin != backends.found.back().plugin) {
    refuse("--against compares two builds, so name the new one with one --plugin or --backend");
  }
  BackendOptions options = settings.selection.backends;
  options.names.clear();
  options.plugins = {settings.against};
  Backends baselines = find_backends(options, program.catalogue);
  const auto alike = [](const Backend& one, const Backend& other) {
    return one.machine.architecture == other.machine.architecture &&
           one.machine.core == other.machine.core;
  };
  if (!std::equal(backends.found.begin(), backends.found.end(), baselines.found.begin(),
                  baselines.found.end(), alike)) {
    refuse("--against: {} and {} do not run on the same machine", settings.against,
           backends.found[0].plugin);
  }
  return baselines;
}

std::vector<Pairing> pair_up(const std::vector<Case>& cases, const Selection& selection,
                             const Backends& backends, const Backends& baselines) {
  std::vector<Pairing> pairings;
  for (const Case& test_case : cases) {
    for (size_t i = 0; i < backends.found.size(); ++i) {
      const Backend* baseline = baselines.found.empty() ? nullptr : &baselines.found[i];
      if (concerns(selection, backends.found[i], *test_case.op) ||
          (baseline != nullptr && concerns(selection, *baseline, *test_case.op))) {
        pairings.push_back({&test_case, &backends.found[i], baseline});
      }
    }
  }
  return pairings;
}

void check_instrument(const Settings& settings, Backends& backends) {
  if (settings.instrument != "instructions") return;
  const BackendOptions& asked = settings.selection.backends;
  std::erase_if(backends.found, [&](const Backend& backend) {
    if (backend.machine.counts_instructions) return false;
    const std::string reason =
        backend.name + " has OpenCL kernels, whose instructions cannot be counted";
    if (!asked.names.empty() || !asked.plugins.empty()) refuse("{}; use --instrument time", reason);
    backends.missing.push_back(reason);
    return true;
  });
}

BenchOptions bench_options(const Settings& settings, const BenchmarkFlags& flags,
                           const Program& program) {
  const Selection& selection = settings.selection;
  BenchOptions options{settings.timing,
                       selection.seed,
                       selection.kernels,
                       selection.require_supported,
                       settings.threshold.value(),
                       program.name + " bench"};
  TimingOptions& timing = options.timing;
  if (flags.min_seconds > 0) timing.least_seconds = flags.min_seconds;
  if (timing.threads != 1) options.repro_flags += fmt::format(" --threads {}", timing.threads);
  if (timing.cold) options.repro_flags += " --cold";
  if (timing.timeout_seconds != TimingOptions().timeout_seconds) {
    options.repro_flags += fmt::format(" --timeout {}", timing.timeout_seconds);
  }
  if (timing.emulated_limit_seconds != TimingOptions().emulated_limit_seconds) {
    options.repro_flags += fmt::format(" --emulated-limit {}", timing.emulated_limit_seconds);
  }
  if (!selection.max_memory.empty())
    options.repro_flags += " --max-memory " + shell_quoted(selection.max_memory);
  return options;
}

// Gives each result the verdict on it, for the results file.
void note_findings(const Comparison& comparison, std::vector<Result>& results) {
  for (const Finding& finding : comparison.findings) {
    std::string& note = results[finding.result - results.data()].note;
    note += fmt::format("{}against the old build: {} {}", note.empty() ? "" : "; ",
                        name_of(finding.kind), effect_text(finding));
    note.erase(note.find_last_not_of(' ') + 1);
  }
}

int judge_against(const Comparison& comparison, int status) {
  if (status == exit_interrupted) return status;
  if (status == exit_ok && !comparison.regressed()) {
    // A gate that looked at nothing must not pass.
    if (comparison.refused > 0)
      refuse("emulated times cannot be compared; use --instrument instructions");
    if (comparison.matched == 0) refuse("the two builds have no kernel and case in common");
  }
  fmt::print("{}: {}\n",
             comparison.regressed() ? "REGRESSED"
             : status == exit_ok    ? "OK"
                                    : "FAILED",
             comparison.text());
  return comparison.regressed() ? exit_failure : status;
}

int bench(Settings& settings, const Program& program) {
  settings.choose_instrument();
  const Selection& selection = settings.selection;
  const BenchmarkFlags flags = use_benchmark_flags(program.passthrough);
  const BenchOptions options = bench_options(settings, flags, program);
  RunLog log(settings.log, selection, program);
  log.context().threads = settings.timing.threads;
  const CaseList cases = settings.cases(program);
  Backends backends = select_backends(selection, program);
  check_instrument(settings, backends);
  const Backends baselines = find_baselines(settings, backends, program);
  log.describe(backends);

  Rooflines rooflines(settings, log.context().devices);
  BenchRun run(pair_up(cases.cases, selection, backends, baselines), options,
               {.results = log.results(),
                .add = [&](Result& result) { log.add(result); },
                .replace = [&](size_t index, Result& result) { log.replace(index, result); },
                .advance = [&](double share) { log.advance(share); },
                .annotate = [&](auto&... arguments) { rooflines.place(arguments...); }});
  run.run(flags);
  if (flags.list_only) return exit_ok;
  for (const Unmapped& unmapped : cases.unmapped) {
    Result result = unmapped_result(unmapped);
    log.add(result);
  }
  const Comparison comparison = settings.against.empty() ? Comparison() : run.compare();
  log.clear_progress();
  if (!flags.own_display) print_bench_summary(log.results());
  if (settings.against.empty()) return log.finish();

  print_findings(comparison, false);
  note_findings(comparison, log.results());
  // Losing every case to `unsupported` is a regression, and not a run of nothing.
  try {
    return judge_against(comparison, log.finish());
  } catch (const InputError&) {
    if (!comparison.regressed()) throw;
    return judge_against(comparison, exit_failure);
  }
}

}  // namespace

Command bench_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = settings->options();
  for (Option& option : settings->log.options()) options.push_back(std::move(option));
  options.insert(
      options.end(),
      {
          {"--against", &settings->against,
           "An older build of the plugin; fail if the new one is slower"},
          settings->threshold.option(),
          {.name = "--ceilings",
           .value = &settings->ceilings,
           .help = "Where the roofline comes from (cached: measured once for each device)",
           .choices = {"cached", "measure", "none"}},
      });
  return {"bench", "Time kernels, and check what was timed; by default on the suite quick",
          std::move(options),
          [settings](const Program& program) { return bench(*settings, program); }};
}

}  // namespace assay
