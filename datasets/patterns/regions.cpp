#include "datasets/patterns/regions.h"

#include <vector>

#include "datasets/patterns/drawing.h"

namespace assay {
namespace {

Rows as_one_row(const Shape& shape) { return {{element_count(shape)}, 0}; }

Rows along_any_axis(const Shape& shape, Random& random) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.empty()) return as_one_row(shape);
  return {shape, axes[random.integer(0, std::ssize(axes) - 1)]};
}

// A power of two, such as a vector's length, of which `length` holds at least two.
int64_t run_length(int64_t length, Random& random) {
  int64_t run = int64_t{1} << random.integer(2, 6);
  while (run > 1 && 2 * run > length) run /= 2;
  return run;
}

}  // namespace

Rows draw_rows(const Shape& shape, const PatternContext& context, Random& random) {
  if (shape.empty() || random.one_in(12)) return as_one_row(shape);
  const int favoured = context.axis.value_or(static_cast<int>(shape.size()) - 1);
  // Weights have only the first draw, so that one too must meet every axis.
  const int64_t chances_of_another = context.draw % 2 == 0 && context.input == 0 ? 8 : 2;
  if (shape[favoured] == 1 || random.one_in(chances_of_another)) {
    return along_any_axis(shape, random);
  }
  return {shape, favoured};
}

Region draw_lines(const Shape& shape, double share, Random& random) {
  const Rows rows = along_any_axis(shape, random);
  if (rows.length == 1) return [](int64_t) { return false; };
  const int64_t run = random.one_in(3) ? run_length(rows.length, random) : 1;
  const int64_t runs = (rows.length + run - 1) / run;
  const int64_t inside = random.integer(0, runs - 1);
  const int64_t outside = (inside + random.integer(1, runs - 1)) % runs;
  return [=, others = draw_scattered(share, random)](int64_t index) {
    const int64_t number = rows.position_of(index) / run;
    return number == inside || (number != outside && others(number));
  };
}

Region draw_stretch(const Shape& shape, const PatternContext& context, Random& random) {
  const Rows rows = draw_rows(shape, context, random);
  const int64_t longest = std::max<int64_t>(rows.length / 4, 1);
  const int64_t length = random.integer(1, longest);
  const int64_t last_start = rows.length - length;
  const int64_t anywhere = random.integer(0, last_start);
  const int64_t first = one_of(std::array<int64_t, 3>{0, last_start, anywhere}, random);
  return [=](int64_t index) {
    const int64_t position = rows.position_of(index);
    return first <= position && position < first + length;
  };
}

Region draw_tiles(const Shape& shape, double share, Random& random) {
  const int64_t columns = shape.empty() ? 1 : shape.back();
  const int64_t rows = element_count(shape) / columns;
  const int64_t width = run_length(columns, random);
  const int64_t height = random.one_in(2) ? run_length(rows, random) : 1;
  return [=, tiles = draw_scattered(share, random)](int64_t index) {
    return tiles(index / columns / height * columns + index % columns / width);
  };
}

Region draw_scattered(double share, Random& random) {
  return [share, start = Random(random.bits())](int64_t index) {
    Random own = start;
    own.skip(index);
    return own.real(0, 1) < share;
  };
}

}  // namespace assay
