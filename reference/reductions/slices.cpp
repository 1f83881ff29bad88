#include "reference/reductions/slices.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace assay {
namespace {

// The last position, one in the last 16, any, one in the first 4, and again.
int64_t risky_position(int64_t turn, int64_t length, Random& random) {
  const int64_t last = length - 1;
  switch (turn % 4) {
    case 0:
      return last;
    case 1:
      return random.integer(std::max<int64_t>(last - 15, 0), last);
    case 2:
      return random.integer(0, last);
    default:
      return random.integer(0, std::min<int64_t>(3, last));
  }
}

}  // namespace

Slices::Slices(const Shape& shape, std::span<const int64_t> axes) {
  const Shape strides = dense_strides(shape);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_reduced = std::ranges::find(axes, axis) != axes.end();
    View& view = is_reduced ? offset : first;
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  count = element_count(first.shape);
  length = element_count(offset.shape);
}

void plant_special(Tensor& x, const Slices& slices, Fill fill, Random& random) {
  if (fill != Fill::special || !is_float(x.dtype()) || slices.length == 0) return;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array later_values{nan, infinity, -infinity};
  for (int64_t slice = 0; slice < slices.count; slice += 2) {
    const int64_t first = slices.first(slice);
    for (int64_t position = 0; position < slices.length; ++position) {
      const int64_t index = first + slices.offset(position);
      if (!std::isfinite(x.stored(index))) x.set_stored(index, random.real(-1, 1));
    }
    // A NaN takes each position in turn, from the last, before the infinities have theirs.
    const int64_t turn = slice / 2;
    const int64_t position = slices.length - 1 - turn % slices.length;
    x.set_stored(first + slices.offset(position), later_values[turn / slices.length % 3]);
  }
}

void plant_extreme(Extreme wanted, Tensor& x, const Slices& slices, Fill fill, Random& random) {
  plant_special(x, slices, fill, random);
  const bool plain = fill == Fill::uniform || fill == Fill::positive || fill == Fill::negative;
  // A benchmark's input is not worth the seconds that this would take.
  constexpr int64_t most_elements = 1 << 22;
  if (!plain || slices.length < 2 || x.size() > most_elements) return;
  for (int64_t slice = 0; slice < slices.count; ++slice) {
    const auto index = [&, first = slices.first(slice)](int64_t position) {
      return first + slices.offset(position);
    };
    int64_t best = index(0);
    int64_t worst = best;
    for (int64_t position = 1; position < slices.length; ++position) {
      if (beats(wanted, x, index(position), best)) best = index(position);
      if (beats(wanted, x, worst, index(position))) worst = index(position);
    }
    const double extreme = x.stored(best);
    const double ordinary = x.stored(worst);
    for (int64_t position = 0; position < slices.length; ++position) {
      if (x.stored(index(position)) == extreme) x.set_stored(index(position), ordinary);
    }
    x.set_stored(index(risky_position(slice, slices.length, random)), extreme);
  }
}

}  // namespace assay
