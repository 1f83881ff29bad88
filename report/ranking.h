// A backend's worst cases, beside other backends or the roofline.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

inline constexpr std::string_view roofline_name = "roofline";

struct RankingRequest {
  std::string backend;
  // Backends, or the roofline alone. If empty: all that have a figure for one of the same cases,
  // and without any the roofline.
  std::vector<std::string> versus = {};
  size_t worst = 10;  // cases to show
};

// Each side is its best kernel for the case. The pointers are into the results.
struct RankedCase {
  const Result* ours = nullptr;
  const Result* peer = nullptr;  // null beside the roofline
  double speed = 0;              // ours over the other side's, so that below 1 is behind
};

// Of one device or emulated core. Every case of the backend is in `cases` or in `unranked`.
struct Ranking {
  struct Unranked {
    const Result* result;
    std::string cause;
  };

  std::string title;
  std::vector<RankedCase> cases = {};  // the worst first
  std::vector<Unranked> unranked = {};
};

// Throws InputError if the request names a backend that is not among these.
void check_ranking_request(const RankingRequest& request, const std::vector<std::string>& backends);
std::vector<Ranking> rank(std::span<const Result> results, const RankingRequest& request);

// 0 for no cases.
double geometric_mean_speed(std::span<const RankedCase> cases);

}  // namespace assay
