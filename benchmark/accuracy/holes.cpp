#include "benchmark/accuracy/holes.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "benchmark/accuracy/sampling.h"

namespace assay {
namespace {

// The cells on one side of a suspect.
struct Flank {
  ErrorSize errors = {};
  bool is_ordinary = true;  // all through
  bool is_telling = false;  // somewhere
};

class HoleFinder {
 public:
  HoleFinder(const Cells& cells, const InputOrder& order, const ErrorScale& scale)
      : cells_(cells),
        scale_(scale),
        binade_(order.binade()),
        shortest_flank_(order.is_narrow() ? std::clamp<int64_t>(binade_ / 8, 4, 32) : widest_cell) {
  }

  std::optional<CellRange> hole_from(size_t first) const {
    if (cells_[first].beyond_bound == 0) return {};
    const ErrorSize opening = cells_[first].of_bulk;
    if (!stands_out(opening, cells_[first - 1].of_bulk)) return {};
    const ErrorSize background = flank(first, -1, shortest_flank_).errors;
    if (!stands_out(opening, background)) return {};

    CellRange hole{first, first};
    ErrorSize peak = opening;
    for (size_t next = first + 1; next < cells_.size(); ++next) {
      if (cells_[next].ranks.first - cells_[hole.last].ranks.last > shortest_flank_) break;
      const ErrorSize errors = cells_[next].of_bulk;
      if (cells_[next].beyond_bound == 0 || !stands_out(errors, background)) continue;
      hole.last = next;
      peak = larger(peak, errors);
    }
    if (!is_hole(hole, peak)) return {};
    return hole;
  }

 private:
  // Near a zero of the function only the ulps grow, and where it is steep only the absolute error.
  bool stands_out(const ErrorSize& errors, const ErrorSize& around) const {
    constexpr double contrast = 16;
    constexpr double gross_contrast = 4;
    const double level = scale_.level(errors);
    if (level > gross_level && level > gross_contrast * scale_.level(around)) return true;
    const double least_ulps = scale_.ulp_size > 0x1p-20 ? 0.5 : 4;
    return errors.ulp > contrast * std::max(around.ulp, least_ulps) &&
           errors.abs > contrast * around.abs;
  }

  Flank flank(size_t place, int direction, int64_t length) const {
    Flank flank;
    for (int64_t covered = 0; covered < length;) {
      place += direction;
      if (place >= cells_.size()) return {flank.errors, /*is_ordinary=*/false};
      const Cell& cell = cells_[place];
      covered += cell.ranks.size();
      flank.errors = larger(flank.errors, cell.of_bulk);
      flank.is_ordinary = flank.is_ordinary && cell.has_ordinary_truth;
      flank.is_telling = flank.is_telling || cell.has_telling_truth;
    }
    return flank;
  }

  // Of an exp inside: from a gelu's, which wraps round at 10, to one in double, at 709.
  bool may_be_wrapped_exponent(const CellRange& hole) const {
    const double start =
        std::min(std::abs(cells_[hole.first].worst_ulp.x), std::abs(cells_[hole.last].worst_ulp.x));
    return 8 <= start && start <= 750;
  }

  // Past the end of its domain, a kernel may be right again by chance: where the true value
  // overflows, or all along a stretch in which it is 0 or 1.
  bool is_hole(const CellRange& hole, const ErrorSize& peak) const {
    const int64_t width = cells_[hole.last].ranks.last - cells_[hole.first].ranks.first + 1;
    const int64_t length = std::max(shortest_flank_, std::min(2 * width, binade_ / 4));
    const Flank below = flank(hole.first, -1, length);
    const Flank above = flank(hole.last, +1, length);
    if (!below.is_ordinary || !above.is_ordinary) return false;
    const bool is_narrow = width <= binade_ / 4;
    const bool is_telling = below.is_telling && above.is_telling;
    if (!is_narrow && !is_telling && may_be_wrapped_exponent(hole)) return false;
    const ErrorSize around = larger(below.errors, above.errors);
    return scale_.level(around) < gross_level && stands_out(peak, around);
  }

  const Cells& cells_;
  const ErrorScale& scale_;
  int64_t binade_;
  int64_t shortest_flank_;  // in ranks
};

}  // namespace

std::vector<CellRange> find_holes(Cells& cells, const InputOrder& order, const ErrorScale& scale) {
  for (Cell& cell : cells) cell.is_in_hole = false;
  const HoleFinder finder(cells, order, scale);
  std::vector<CellRange> holes;
  for (size_t place = 1; place < cells.size(); ++place) {
    const std::optional<CellRange> hole = finder.hole_from(place);
    if (!hole) continue;
    holes.push_back(*hole);
    for (; place <= hole->last; ++place) cells[place].is_in_hole = true;
  }
  return holes;
}

}  // namespace assay
