#include "benchmark/accuracy/domain_limits.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

double level_of(const Cell& cell, const ErrorScale& scale) {
  return cell.is_in_hole ? 0 : scale.level(cell.need);
}

// The cells on one side of the usual values, from the nearest outwards.
class Side {
 public:
  Side(const Cells& cells, size_t from, int direction, const ErrorScale& scale, int64_t binade)
      : binade_(binade) {
    int64_t distance = 0;
    for (size_t place = from + direction; place < cells.size(); place += direction) {
      distance += cells[place].ranks.size();
      steps_.push_back({distance, level_of(cells[place], scale)});
    }
  }

  // How many of them the kernel is right on.
  size_t right_count(double usual_level) const {
    const size_t gross = first_above(gross_level);
    if (gross == steps_.size()) return gross;
    const size_t climbing = first_above(tolerated_level(steps_[gross].distance, usual_level));
    return foot_of_climb(climbing, usual_level);
  }

 private:
  struct Step {
    int64_t distance;  // in ranks, to the cell's far end
    double level;
  };

  size_t first_above(double level) const {
    const auto is_above = [&](const Step& step) { return step.level > level; };
    return std::ranges::find_if(steps_, is_above) - steps_.begin();
  }

  double worst_within(int64_t distance, double usual_level) const {
    double worst = usual_level;
    for (const Step& step : steps_) {
      if (step.distance > distance) break;
      worst = std::max(worst, step.level);
    }
    return worst;
  }

  // The kernel's own level is what it keeps well before the gross error. One whose error only ever
  // grows, like a sine with a short reduction, has none, and is cut off while it is still of use.
  double tolerated_level(int64_t gross_distance, double usual_level) const {
    constexpr double margin = 2.5;
    constexpr double useful_level = 1e-4;
    const double at_half = worst_within(gross_distance - binade_, usual_level);
    const double at_an_eighth = worst_within(gross_distance - 3 * binade_, usual_level);
    const bool keeps_growing = at_half > 2 * at_an_eighth;
    const double own_level =
        keeps_growing ? std::min(at_half, std::max(useful_level, usual_level)) : at_half;
    return std::min(margin * own_level, gross_level);
  }

  // The last few inputs before a limit must not set the error of the whole domain.
  size_t foot_of_climb(size_t climbing, double usual_level) const {
    const int64_t before_climb = steps_[climbing].distance - binade_ / 32;
    const double level = worst_within(before_climb, usual_level);
    while (climbing > 0 && steps_[climbing - 1].level > level) --climbing;
    return climbing;
  }

  int64_t binade_;
  std::vector<Step> steps_;
};

size_t place_of(const Cells& cells, Rank rank) {
  const auto is_before = [&](const Cell& cell) { return cell.ranks.last < rank; };
  const auto place = std::ranges::partition_point(cells, is_before) - cells.begin();
  return std::min<size_t>(place, cells.size() - 1);
}

// A kernel that takes floats apart goes wrong from the first subnormal on, if only a little.
CellRange without_wrong_subnormals(CellRange right, const Cells& cells, const InputOrder& order) {
  if (!is_float(order.dtype()) || right.first == 0) return right;
  const size_t normal = place_of(cells, order.rank(float_format(order.dtype()).min_normal));
  const bool starts_among_them = cells[right.first].ranks.first > order.rank(0.0) + 1;
  if (starts_among_them && right.first < normal && normal <= right.last) right.first = normal;
  return right;
}

// A domain that holds one zero holds both.
CellRange without_lone_zero(CellRange right, const Cells& cells, const InputOrder& order) {
  if (!is_float(order.dtype())) return right;
  if (right.first == right.last) return right;
  if (cells[right.first].ranks.first == order.rank(0.0)) ++right.first;
  if (cells[right.last].ranks.last == order.rank(-0.0)) --right.last;
  return right;
}

}  // namespace

CellRange usual_cells(const Cells& cells, const InputOrder& order, const ValueRange& usual) {
  const CellRange range{place_of(cells, order.rank(usual.low)),
                        place_of(cells, order.rank(usual.high))};
  if (range.first < range.last) return range;
  // One input at the very end of a declared domain says little about the rest.
  const Rank near = cells[range.first].ranks.first;
  return {place_of(cells, near - order.binade() / 2), place_of(cells, near + order.binade() / 2)};
}

std::optional<CellRange> right_cells(const Cells& cells, CellRange usual, const InputOrder& order,
                                     const ErrorScale& scale) {
  double usual_level = 0;
  for (size_t place = usual.first; place <= usual.last; ++place) {
    usual_level = std::max(usual_level, level_of(cells[place], scale));
  }
  if (usual_level > gross_level) return std::nullopt;
  const Side below(cells, usual.first, -1, scale, order.binade());
  const Side above(cells, usual.last, +1, scale, order.binade());
  const CellRange right{usual.first - below.right_count(usual_level),
                        usual.last + above.right_count(usual_level)};
  return without_lone_zero(without_wrong_subnormals(right, cells, order), cells, order);
}

}  // namespace assay
