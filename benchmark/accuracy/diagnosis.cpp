#include "benchmark/accuracy/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "benchmark/accuracy/domain_limits.h"
#include "benchmark/accuracy/error_words.h"
#include "datasets/fills.h"
#include "report/accuracy_text.h"

namespace assay {
namespace {

constexpr size_t most_holes_shown = 3;

// The places of a sweep's cells, until it is next split.
struct Landscape {
  CellRange usual;
  std::optional<CellRange> right = {};
  std::vector<CellRange> holes = {};  // within `right`, the worst first
};

std::span<const Cell> cells_in(const Cells& cells, CellRange range) {
  return std::span(cells).subspan(range.first, range.last - range.first + 1);
}

RankRange ranks_of(std::span<const Cell> cells) {
  return {cells.front().ranks.first, cells.back().ranks.last};
}

ValueRange usual_values(Case test_case) {
  test_case.signature.inputs[0].shape = test_case.signature.outputs[0].shape = {1024};
  const Tensor values = make_inputs(test_case, /*seed=*/1).front();
  ValueRange range{HUGE_VAL, -HUGE_VAL};
  for (int64_t i = 0; i < values.size(); ++i) {
    range = {std::min(range.low, values.real(i)), std::max(range.high, values.real(i))};
  }
  return range;
}

int word_count(const Cells& cells, CellRange right, const ErrorSize& words) {
  const bool has_domain = right.first > 0 || right.last + 1 < cells.size();
  return int{has_domain} + int{words.ulp > 0} + int{words.abs > 0};
}

// An exp that is clamped at both ends needs a domain for the upper one. With the lower one in it
// too, it needs no `abs`.
CellRange with_fewest_words(const Sweep& sweep, CellRange usual, CellRange right) {
  const Cells& cells = sweep.cells();
  const ErrorScale relative{.ulp_size = sweep.scale().ulp_size, .forgives_small_values = false};
  const std::optional<CellRange> narrower = right_cells(cells, usual, sweep.order(), relative);
  if (!narrower || narrower->first < right.first || narrower->last > right.last) return right;
  const ErrorSize words = least_error_words(cells_in(cells, right), sweep.scale());
  const ErrorSize instead = least_error_words(cells_in(cells, *narrower), sweep.scale());
  const bool is_shorter = word_count(cells, *narrower, instead) < word_count(cells, right, words);
  const bool loses_only_tiny_values = words.abs < relative.ulp_size / 8;
  return is_shorter && loses_only_tiny_values && instead.ulp <= 2 * words.ulp ? *narrower : right;
}

Landscape survey(Sweep& sweep, const ValueRange& usual) {
  Cells& cells = sweep.cells();
  Landscape landscape{usual_cells(cells, sweep.order(), usual)};
  landscape.holes = find_holes(cells, sweep.order(), sweep.scale());
  landscape.right = right_cells(cells, landscape.usual, sweep.order(), sweep.scale());
  if (landscape.right) {
    landscape.right = with_fewest_words(sweep, landscape.usual, *landscape.right);
  }
  const CellRange inside = landscape.right.value_or(landscape.usual);
  std::erase_if(landscape.holes, [&](const CellRange& hole) {
    return hole.last < inside.first || hole.first > inside.last;
  });
  const auto worst_of = [&](const CellRange& hole) {
    double worst = 0;
    for (const Cell& cell : cells_in(cells, hole)) worst = std::max(worst, cell.need.ulp);
    return worst;
  };
  std::ranges::stable_sort(landscape.holes, std::greater(), worst_of);
  return landscape;
}

// The cells on both sides of each limit, and the ends of the worst holes.
std::vector<size_t> unsettled_places(const Cells& cells, const Landscape& landscape) {
  std::vector<size_t> places;
  if (const std::optional<CellRange>& right = landscape.right) {
    if (right->first > 0) places.insert(places.end(), {right->first - 1, right->first});
    if (right->last + 1 < cells.size()) places.insert(places.end(), {right->last, right->last + 1});
  }
  for (size_t i = 0; i < std::min(most_holes_shown, landscape.holes.size()); ++i) {
    places.insert(places.end(), {landscape.holes[i].first, landscape.holes[i].last});
  }
  std::erase_if(places, [&](size_t place) { return cells[place].is_single(); });
  return places;
}

// The sampled cells in which the true worst errors are likeliest to lie.
std::vector<size_t> worst_places(const Cells& cells, CellRange range, size_t count) {
  std::vector<size_t> sampled;
  for (size_t place = range.first; place <= range.last; ++place) {
    if (cells[place].inputs < cells[place].ranks.size()) sampled.push_back(place);
  }
  std::vector<size_t> places;
  const auto add_worst_by = [&](auto error_of) {
    const auto error_at = [&](size_t place) { return error_of(cells[place]); };
    std::ranges::stable_sort(sampled, std::greater(), error_at);
    for (size_t i = 0; i < std::min(count, sampled.size()); ++i) {
      if (error_at(sampled[i]) > 0) places.push_back(sampled[i]);
    }
  };
  add_worst_by([](const Cell& cell) { return cell.worst_ulp.error; });
  add_worst_by([](const Cell& cell) { return cell.worst_abs.error; });
  add_worst_by([](const Cell& cell) { return cell.need.ulp; });
  add_worst_by([](const Cell& cell) { return cell.need.abs; });
  return places;
}

std::string hole_text(const Sweep& sweep, CellRange hole) {
  const std::span<const Cell> cells = cells_in(sweep.cells(), hole);
  const std::string example = outcome_text(worst_errors(cells).value_or(WorstErrors()).ulp);
  const RankRange ranks = ranks_of(cells);
  if (ranks.size() == 1) return example + ", and the inputs around it are right";
  return fmt::format("it is wrong from x = {} to {}, and right on both sides: {}",
                     input_text(sweep.order().value(ranks.first)),
                     input_text(sweep.order().value(ranks.last)), example);
}

std::vector<std::string> faults_in(const Sweep& sweep, const Landscape& landscape) {
  std::vector<std::string> faults;
  if (!landscape.right) {
    const WorstErrors worst =
        worst_errors(cells_in(sweep.cells(), landscape.usual)).value_or(WorstErrors());
    return {"it is wrong on the op's usual values: " + outcome_text(worst.abs)};
  }
  for (const CellRange& hole : landscape.holes) {
    if (faults.size() == most_holes_shown) {
      faults.push_back(fmt::format("and {} more such", landscape.holes.size() - faults.size()));
      break;
    }
    faults.push_back(hole_text(sweep, hole));
  }
  return faults;
}

Profile profile_of(Sweep& sweep, const Landscape& landscape) {
  const Cells& cells = sweep.cells();
  Profile profile{sweep.subject(), sweep.scale()};
  if (landscape.right) {
    const std::span<const Cell> right = cells_in(cells, *landscape.right);
    profile.inputs = {{.declared = ranks_of(cells), .right = ranks_of(right)}};
    profile.right_cells.assign(right.begin(), right.end());
  }
  profile.accuracy.exhaustive = sweep.is_exhaustive();
  profile.accuracy.faults = faults_in(sweep, landscape);
  profile.accuracy.specials = sweep.measure_specials();
  summarize(cells, profile);
  return profile;
}

}  // namespace

Profile diagnose(Sweep& sweep) {
  const ValueRange usual = usual_values(sweep.subject().bulk);
  Landscape landscape = survey(sweep, usual);
  const auto settle = [&] {
    // Two rounds reach single inputs, but what they find may move a limit.
    constexpr int most_rounds = 8;
    for (int round = 0; round < most_rounds; ++round) {
      const std::vector<size_t> places = unsettled_places(sweep.cells(), landscape);
      if (places.empty()) return;
      sweep.split(places);
      landscape = survey(sweep, usual);
    }
  };
  settle();
  const size_t count = sweep.subject().task.backend->is_emulated() ? 1 : 4;
  sweep.split(worst_places(sweep.cells(), landscape.right.value_or(landscape.usual), count));
  landscape = survey(sweep, usual);
  settle();
  return profile_of(sweep, landscape);
}

}  // namespace assay
