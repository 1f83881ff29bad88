#include "report/ranking_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/escape.h"
#include "report/summary.h"
#include "report/table.h"

namespace assay {
namespace {

std::string speed_text(double speed) {
  constexpr double least_with_two_digits = 0.0995;
  return fmt::format("{:.{}f}", speed, speed < least_with_two_digits ? 3 : 2);
}

std::string figure_text(const Result& result) {
  if (has_true_time(result)) return duration_text(result.median_ns);
  return count_text(result.instructions);
}

void print_worst(const Ranking& ranking, size_t worst) {
  const bool has_peers = ranking.cases.front().peer != nullptr;
  TableRows rows = {{"speed", "ours", has_peers ? "peer's" : "limit", "kernel",
                     has_peers ? "peer" : "ceiling", "case"}};
  for (const auto& [ours, peer, speed] :
       std::span(ranking.cases).first(std::min(worst, ranking.cases.size()))) {
    rows.push_back({speed_text(speed), figure_text(*ours),
                    has_peers ? figure_text(*peer) : duration_text(speed * ours->median_ns),
                    ours->kernel, has_peers ? kernel_label(*peer) : ours->limit, ours->case_line});
  }
  align_right(rows, 0, 2);
  print_table(rows);
}

void print_ops(const Ranking& ranking) {
  std::map<std::string, std::vector<RankedCase>> by_op;
  for (const RankedCase& ranked : ranking.cases) by_op[ranked.ours->op].push_back(ranked);
  std::vector<std::pair<std::string, std::vector<RankedCase>>> groups(by_op.begin(), by_op.end());
  std::ranges::stable_sort(groups, {},
                           [](const auto& group) { return geometric_mean_speed(group.second); });
  groups.emplace_back("all", ranking.cases);

  TableRows rows = {{"op", "cases", "geometric mean", "worst"}};
  for (const auto& [op, cases] : groups) {
    rows.push_back({op, std::to_string(cases.size()), speed_text(geometric_mean_speed(cases)),
                    speed_text(cases.front().speed)});
  }
  align_right(rows, 1, 3);
  print_table(rows);
}

void print_unranked(const Ranking& ranking) {
  std::map<std::string, std::vector<const Result*>> by_cause;
  for (const auto& [result, cause] : ranking.unranked) by_cause[cause].push_back(result);
  for (const auto& [cause, results] : by_cause) {
    const std::string others = fmt::format(", and {} more", results.size() - 1);
    fmt::print("Not ranked, as {}: {}{}\n", cause, one_line(results.front()->case_line),
               results.size() > 1 ? others : "");
  }
}

}  // namespace

void print_ranking(const Ranking& ranking, size_t worst) {
  fmt::print("The speed of {}, the worst first:\n", one_line(ranking.title));
  if (!ranking.cases.empty()) {
    print_worst(ranking, worst);
    fmt::print("\n");
    print_ops(ranking);
  }
  print_unranked(ranking);
  fmt::print("\n");
}

}  // namespace assay
