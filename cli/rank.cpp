#include <set>

#include "cli/options.h"
#include "framework/support/text.h"
#include "report/merge.h"
#include "report/ranking_text.h"

namespace assay {
namespace {

struct RankOptions {
  std::vector<std::string> inputs;
  RankingRequest request;
};

int print_rankings(RankOptions& options, const Program& /*program*/) {
  const Merged merged = read_merged(options.inputs);
  const std::vector<Result>& results = merged.run.results;
  std::set<std::string> backends;
  for (const Result& result : results) backends.insert(result.backend);
  check_ranking_request(options.request, {backends.begin(), backends.end()});

  bool has_ranked = false;
  for (const Ranking& ranking : rank(results, options.request)) {
    print_ranking(ranking, options.request.worst);
    has_ranked = has_ranked || !ranking.cases.empty();
  }
  if (!has_ranked) refuse("no case of {} could be ranked", options.request.backend);
  return exit_ok;
}

}  // namespace

void define_rank(CLI::App& command, Program& program) {
  RankOptions& options = run_with(command, program, print_rankings);
  command.add_option("backend", options.request.backend, "The backend or plugin to rank")
      ->required();
  command.add_option("results", options.inputs, "Results files of assay bench")->required();
  add_ranking_options(command, options.request);
}

}  // namespace assay
