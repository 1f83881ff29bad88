#include "reference/attention/mask_patterns.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// What one sequence's queries do not see.
class Hiding {
 public:
  Hiding(const MaskLayout& layout, Fill fill, Random& random)
      : queries_(layout.queries),
        last_(layout.positions.first + layout.positions.count - 1),
        edge_(random.integer(layout.positions.first, last_)),
        reach_(random.integer(1, (layout.positions.count + 1) / 2)) {
    if (fill != Fill::uniform) kind_ = static_cast<Kind>(random.integer(0, kinds - 1));
  }

  bool hides(int64_t query, int64_t position, Random& random) const {
    // The last query stands at the last position.
    const int64_t own = std::max<int64_t>(last_ - (queries_ - 1 - query), 0);
    switch (kind_) {
      case right_padding:
        return position > edge_;
      case left_padding:
        return position < edge_;
      case triangle:
        return position > own;
      case band:
        return std::abs(position - own) >= reach_;
      case documents:
        return position / reach_ != own / reach_;
      default:
        return random.one_in(hidden_one_in);
    }
  }

 private:
  enum Kind : uint8_t { scattered, right_padding, left_padding, triangle, band, documents, kinds };

  Kind kind_ = scattered;
  int64_t queries_;
  int64_t last_;
  int64_t edge_;
  int64_t reach_;
};

// Models hide with -inf, or with a finite value that stands in for it.
double hiding_value(DType dtype, Fill fill, Random& random) {
  if (dtype == DType::boolean) return 0;
  if (fill == Fill::masked || fill == Fill::special) return -HUGE_VAL;
  const double lowest = -float_format(dtype).max;
  const std::array stand_ins{-1e4, std::max(-1e9, lowest), lowest};
  return stand_ins[random.integer(0, stand_ins.size() - 1)];
}

void fill_visible(Tensor& mask, int64_t row_length, Fill fill, Random& random) {
  if (mask.dtype() == DType::boolean) return hide_nothing(mask);
  thin_specials(mask, fill, static_cast<double>(row_length), random);
  if (fill != Fill::masked) return;
  // Most masks of floats add nothing, and kernels have paths for those.
  if (random.one_in(3)) return refill(mask, -1, 1, random);
  hide_nothing(mask);
}

}  // namespace

void shape_mask(Tensor& mask, const MaskLayout& layout, Fill fill, Random& random) {
  if (mask.size() == 0) return;
  const Rows& rows = layout.rows;
  fill_visible(mask, rows.length, fill, random);
  const double hidden = hiding_value(mask.dtype(), fill, random);
  // One element for a whole row has no edge.
  const bool has_edges = rows.length > 1 && layout.positions.count > 0;
  for (int64_t first = 0; has_edges && first < rows.count(); first += layout.queries) {
    const Hiding hiding(layout, fill, random);
    for (int64_t query = 0; query < layout.queries; ++query) {
      for (int64_t position = 0; position < rows.length; ++position) {
        if (!hiding.hides(query, position, random)) continue;
        mask.set_real(rows.index(first + query, position), hidden);
      }
    }
  }
  if (fill != Fill::masked) return;
  // The rows of queries that are only padding.
  for (int64_t row = 1; row < rows.count(); ++row) {
    if (!random.one_in(8)) continue;
    for (int64_t i = 0; i < rows.length; ++i) mask.set_real(rows.index(row, i), hidden);
  }
}

void hide_nothing(Tensor& mask) { fill_with(mask, mask.dtype() == DType::boolean ? 1 : 0); }

}  // namespace assay
