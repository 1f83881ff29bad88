#include "report/ranking.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "framework/support/text.h"
#include "report/summary.h"

namespace assay {
namespace {

// A limit has no term for a launch or a call, which would make these the worst of any run.
constexpr double shortest_on_a_device_ns = 20'000;
constexpr double shortest_on_the_host_ns = 1'000;

using Candidates = std::vector<const Result*>;
using ByCase = std::map<std::string, Candidates>;

// Nanoseconds, or else instructions; 0 if there is neither.
double cost_of(const Result& result) {
  if (result.status != Status::pass) return 0;
  return has_true_time(result) ? result.median_ns : static_cast<double>(result.instructions);
}

// Figures are comparable only where this is the same.
std::string conditions_of(const Result& result) {
  return fmt::format("{}\n{}\n{}\n{}", result.case_line, result.cpu, result.threads, result.cold);
}

// Null if none has a figure.
const Result* best_of(const Candidates& results) {
  const Result* best = nullptr;
  for (const Result* result : results) {
    if (cost_of(*result) == 0) continue;
    if (best == nullptr || cost_of(*result) < cost_of(*best)) best = result;
  }
  return best;
}

const Result* best_peer(const Result& ours, const ByCase& peers) {
  const auto found = peers.find(conditions_of(ours));
  if (found == peers.end()) return nullptr;
  Candidates alike = found->second;
  std::erase_if(alike,
                [&](const Result* peer) { return has_true_time(*peer) != has_true_time(ours); });
  return best_of(alike);
}

std::string why_no_figure(const Candidates& ours) {
  if (std::ranges::any_of(ours, [](const Result* one) { return is_failure(one->status); })) {
    return "it failed";
  }
  if (std::ranges::any_of(ours, [](const Result* one) { return is_vacuous(*one); })) {
    return "its check is vacuous";
  }
  const auto has_run = [](const Result* one) { return one->status == Status::pass; };
  if (std::ranges::any_of(ours, has_run)) return "it has no true time and no count";
  return "no kernel ran it";
}

void add_beside_peers(const Result& ours, const ByCase& peers, Ranking& ranking) {
  if (const Result* peer = best_peer(ours, peers)) {
    ranking.cases.push_back({&ours, peer, cost_of(*peer) / cost_of(ours)});
  } else {
    ranking.unranked.push_back({&ours, "no peer has a figure for it"});
  }
}

void add_beside_roofline(const Result& ours, Ranking& ranking) {
  const bool is_on_a_device = ours.device_bytes > 0;
  const double shortest = is_on_a_device ? shortest_on_a_device_ns : shortest_on_the_host_ns;
  if (ours.roofline_share == 0) {
    ranking.unranked.push_back({&ours, "it has no limit"});
  } else if (ours.median_ns < shortest) {
    ranking.unranked.push_back({&ours, fmt::format("it takes under {} µs", shortest / 1000)});
  } else {
    ranking.cases.push_back({.ours = &ours, .speed = ours.roofline_share});
  }
}

std::set<std::string> comparable_backends(const ByCase& ours, const ByCase& peers) {
  std::set<std::string> names;
  for (const auto& [conditions, results] : ours) {
    const Result* best = best_of(results);
    if (best == nullptr || !peers.contains(conditions)) continue;
    for (const Result* peer : peers.at(conditions)) {
      if (cost_of(*peer) > 0 && has_true_time(*peer) == has_true_time(*best))
        names.insert(peer->backend);
    }
  }
  return names;
}

Ranking rank_on(const std::string& machine, const ByCase& ours, const ByCase& peers,
                const RankingRequest& request) {
  std::set<std::string> versus(request.versus.begin(), request.versus.end());
  if (versus.empty()) versus = comparable_backends(ours, peers);
  const bool uses_roofline = versus.empty() || versus.contains(std::string(roofline_name));

  Ranking ranking{.title = request.backend};
  if (!machine.empty()) ranking.title += " on " + machine;
  if (uses_roofline) {
    ranking.title += " beside the roofline";
  } else {
    ranking.title += fmt::format(" beside {}{}", versus.size() > 1 ? "the best of " : "",
                                 fmt::join(versus, ", "));
  }
  for (const auto& [conditions, results] : ours) {
    const Result* best = best_of(results);
    if (best == nullptr) {
      ranking.unranked.push_back({results.front(), why_no_figure(results)});
    } else if (uses_roofline) {
      add_beside_roofline(*best, ranking);
    } else {
      add_beside_peers(*best, peers, ranking);
    }
  }
  std::ranges::stable_sort(ranking.cases, {}, &RankedCase::speed);
  return ranking;
}

}  // namespace

void check_ranking_request(const RankingRequest& request,
                           const std::vector<std::string>& backends) {
  if (std::ranges::count(backends, request.backend) == 0) {
    refuse_unknown("backend to rank", request.backend, backends);
  }
  for (const std::string& name : request.versus) {
    if (name == request.backend) refuse("--versus: {} cannot be ranked beside itself", name);
    if (name != roofline_name) {
      if (std::ranges::count(backends, name) == 0) refuse_unknown("backend", name, backends);
    } else if (request.versus.size() > 1) {
      refuse("--versus takes backends, or else the roofline alone");
    }
  }
}

std::vector<Ranking> rank(std::span<const Result> results, const RankingRequest& request) {
  std::map<std::string, ByCase> ours;  // by machine
  ByCase peers;
  for (const Result& result : results) {
    if (is_caseless(result) || result.accuracy) continue;
    if (result.backend == request.backend) {
      const std::string& machine = result.cpu.empty() ? result.device : result.cpu;
      ours[machine][conditions_of(result)].push_back(&result);
    } else if (request.versus.empty() || std::ranges::count(request.versus, result.backend) > 0) {
      peers[conditions_of(result)].push_back(&result);
    }
  }
  std::vector<Ranking> rankings;
  for (const auto& [machine, cases] : ours)
    rankings.push_back(rank_on(machine, cases, peers, request));
  return rankings;
}

double geometric_mean_speed(std::span<const RankedCase> cases) {
  if (cases.empty()) return 0;
  double sum_of_logs = 0;
  for (const RankedCase& ranked : cases) sum_of_logs += std::log(ranked.speed);
  return std::exp(sum_of_logs / static_cast<double>(cases.size()));
}

}  // namespace assay
