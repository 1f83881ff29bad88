#include <algorithm>

#include "benchmark/fixture.h"
#include "benchmark/timed_selection.h"
#include "cli/options.h"
#include "cli/run_frame.h"
#include "framework/support/text.h"
#include "report/bench_summary.h"
#include "report/findings_text.h"
#include "report/ranking_text.h"
#include "validation/task_result.h"

namespace assay {
namespace {

struct BenchOptions : TimingOptions {
  std::string against;
  Thresholds thresholds;
  RankingRequest ranking;
  bool wants_ranking = false;
  CeilingSource ceilings = CeilingSource::cached;
};

int gate_status(const Comparison& comparison, const RunLog& log) {
  if (log.was_interrupted()) return exit_interrupted;
  // Losing every case to `unsupported` is a regression, and not a run of nothing.
  if (comparison.regressed()) {
    fmt::print("REGRESSED: {}\n", comparison.text());
    return exit_failure;
  }
  if (log.exit_status() == exit_failure) {
    fmt::print("FAILED: {}\n", comparison.text());
    return exit_failure;
  }
  const bool is_left_to_other_shards =
      tally(log.results()).passed == 0 && !log.run().context.compared_elsewhere.empty();
  if (is_left_to_other_shards) {
    fmt::print("OK: the cases that run are in other shards\n");
    return exit_ok;
  }
  // A gate that looked at nothing must not pass.
  if (comparison.refused > 0) {
    refuse("emulated times cannot be compared; use --instrument instructions");
  }
  if (comparison.matched == 0) refuse("the two builds have no kernel and case in common");
  const auto is_judged = [](const Finding& finding) {
    return finding.ratio > 0 || finding.kind == FindingKind::fixed;
  };
  if (std::ranges::none_of(comparison.findings, is_judged)) {
    refuse("nothing could be judged: {}", comparison.text());
  }
  fmt::print("OK: {}\n", comparison.text());
  return exit_ok;
}

// The last, as Google Benchmark takes it.
std::string benchmark_output(const std::vector<std::string>& flags) {
  constexpr std::string_view start = "--benchmark_out=";
  std::string path;
  for (const std::string& flag : flags) {
    if (flag.starts_with(start)) path = flag.substr(start.size());
  }
  return path;
}

// A plugin comes before the backends that it is compared with.
void complete_ranking_request(RankingRequest& request, const Backends& backends) {
  std::vector<std::string> names;
  for (const Backend& backend : backends.found) names.push_back(backend.name);
  if (names.empty()) return;
  if (request.backend.empty()) {
    const auto plugin = std::ranges::find(backends.found, false, &Backend::comes_with_assay);
    request.backend = plugin != backends.found.end() ? plugin->name : names.front();
  }
  check_ranking_request(request, names);
}

int bench(BenchOptions& options, Program& program) {
  Selection& selection = options.selection;
  selection.settings.requires_unusual_dtypes = selection.asks_for_unusual_dtypes();
  const Catalogue& catalogue = program.registry.catalogue();
  const bool is_gate = !options.against.empty();
  const BenchmarkFlags flags = use_benchmark_flags(program.passthrough);
  if (flags.min_seconds > 0) options.sampling.least_seconds = flags.min_seconds;
  options.files.benchmark_output = benchmark_output(program.passthrough);
  RunLog& log = begin_run(selection, flags.list_only ? RunFiles() : options.files, program);
  log.context().threads = selection.settings.threads;
  Backends backends = select_timed_backends(selection, catalogue);
  const bool ranks = options.wants_ranking || (selection.cases.drawn > 0 && !is_gate);
  if (ranks) complete_ranking_request(options.ranking, backends);
  CaseList cases = select_timed_cases(selection, program.registry, backends.found);
  if (is_gate) add_baselines(options.against, selection.backends, catalogue, backends.found);
  print_coverage(cases);
  begin_on(backends, selection, cases.cases, log);

  const TuningCache tunings;
  PlanRequest request{selection.settings, backends.found, tunings, selection.coverage(),
                      Goldens::reported_if_wrong};
  const Plan plan = make_plan(std::move(cases), request);
  // What concerns the run as a whole is asked of the new build alone.
  if (is_gate) request.backends = request.backends.first(backends.found.size() / 2);
  Workers workers;
  Rooflines rooflines(selection.backends, options.ceilings);
  BenchRun run(is_gate ? pair_with_baselines(plan, backends.found) : without_baselines(plan),
               options.sampling, workers, rooflines, log);
  // Only Google Benchmark knows what its filter leaves.
  log.expect(flags.filtered ? std::vector<Missing>() : all_missing(run.planned_cases()));
  run_benchmarks(run, flags);
  if (flags.list_only) return exit_ok;
  run.add_unsupported(flags.filtered);
  add_wrong_goldens(plan, log);
  add_unmapped(plan, log);
  const Comparison comparison = is_gate ? run.compare(options.thresholds) : Comparison();
  workers = {};
  ConclusionRequest conclusion = conclusion_for(selection, plan, request);
  conclusion.looks_for_idle_kernels = !flags.filtered;
  conclude_run(run.planned_cases(), conclusion, log);

  log.clear_progress();
  const bool is_whole_run = !selection.cases.is_narrowed() && selection.cases.shard.count <= 1 &&
                            !flags.filtered && !log.was_interrupted() &&
                            log.run().context.missing.empty();
  if (!flags.own_display) print_bench_summary(log.results(), is_whole_run);
  if (ranks && !flags.own_display) {
    for (const Ranking& ranking : rank(log.results(), options.ranking)) {
      print_ranking(ranking, options.ranking.worst);
    }
  }
  print_findings(comparison, /*all=*/false);
  run.note_findings(comparison);
  log.finish();
  return is_gate ? gate_status(comparison, log) : log.exit_status();
}

}  // namespace

void define_bench(CLI::App& command, Program& program) {
  BenchOptions& options = run_with(command, program, bench);
  add_timing_options(command, program, options);
  command.add_option("--against", options.against,
                     "An older build of the plugin; fail if the new one is slower");
  add_threshold_option(command, options.thresholds);
  command.add_option(
      "--rank", options.ranking.backend,
      "Show this backend's worst cases; under --draw, the plugin's or the first one's");
  add_ranking_options(command, options.ranking);
  for (const char* name : {"--rank", "--versus", "--worst"}) {
    command.get_option(name)->each(
        [&options](const std::string&) { options.wants_ranking = true; });
  }
  const auto choose = [&options](const std::string& source) {
    if (source == "measure") options.ceilings = CeilingSource::measure;
    if (source == "none") options.ceilings = CeilingSource::none;
  };
  command
      .add_option_function<std::string>(
          "--ceilings", choose, "The roofline's source; cached ones are measured once for a device")
      ->transform(one_of({"cached", "measure", "none"}))
      ->default_str("cached");
}

}  // namespace assay
