#include <assay/draw.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

enum Spread : uint8_t { from_scalar, from_ones, from_row, from_trailing_axes, from_any_axes };

// Axes are named from the end, so that a name means the same at any rank.
std::string axis_name(const std::string& prefix, size_t axis, size_t rank) {
  return fmt::format("{} -{}", prefix, rank - axis);
}

Shape spread_operand(Draw& draw, const std::string& name, Shape shape) {
  const auto rank = std::ssize(shape);
  const int64_t spread =
      draw.one_of(name, {from_row, from_row, from_scalar, from_ones, from_trailing_axes,
                         from_any_axes, from_any_axes, from_any_axes, from_any_axes});
  if (spread == from_scalar || rank == 0) return {};
  if (spread == from_row) return {shape.back()};
  if (spread == from_ones) return Shape(draw.between(name + " rank", 1, rank), 1);
  if (spread == from_trailing_axes || draw.one_in(name + " is shorter", 4)) {
    shape.erase(shape.begin(), shape.begin() + draw.between(name + " dropped", 0, rank - 1));
  }
  if (spread == from_trailing_axes) return shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (draw.one_in(axis_name(name, axis, shape.size()), 2)) shape[axis] = 1;
  }
  return shape;
}

}  // namespace

int64_t Draw::between(const std::string& name, int64_t low, int64_t high) {
  std::vector<int64_t> values(std::max<int64_t>(high - low + 1, 1));
  std::iota(values.begin(), values.end(), low);
  return one_of(name, values);
}

bool Draw::one_in(const std::string& name, int chances) {
  std::vector<int64_t> values(chances);
  values.back() = 1;
  return one_of(name, values) == 1;
}

int64_t Draw::block_of(size_t input) const {
  const auto chosen = outline.dtypes.find(input);
  if (chosen == outline.dtypes.end() || !is_block(chosen->second)) return 1;
  return info_of(chosen->second).block_elements;
}

Shape Draw::shape(int least_rank) {
  std::vector<int64_t> ranks{2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 3, 3, 3, 3, 3,
                             3, 4, 4, 4, 4, 4, 4, 4, 5, 5, 6, 2, 3, 4, 1, 0};
  std::erase_if(ranks, [&](int64_t rank) { return rank < least_rank; });
  Shape drawn(one_of("rank", ranks));
  for (size_t axis = 0; axis < drawn.size(); ++axis) {
    const size_t later_axes = drawn.size() - 1 - axis;
    Extent extent = Extent::any;
    if (drawn.size() > 3 && later_axes > 0) extent = Extent::side;
    if (drawn.size() > 2 && later_axes == 0) extent = Extent::channels;
    if (drawn.size() > 2 && (axis == 0 || later_axes > 3)) extent = Extent::batch;
    drawn[axis] = size(axis_name("axis", axis, drawn.size()), extent);
  }
  return drawn;
}

int Draw::axis(int rank) {
  int64_t later_axes = 0;
  if (one_in("an earlier axis", 2) && rank > 1) later_axes = between("later axes", 1, rank - 1);
  const int64_t picked = std::max<int64_t>(rank - 1 - later_axes, 0);
  set("axis", {picked});
  return static_cast<int>(picked);
}

std::vector<Shape> Draw::broadcasting(const Shape& whole, int operands) {
  std::vector<Shape> shapes(operands, whole);
  if (one_of("broadcasts", {0, 1, 1}) == 0) return shapes;
  const int64_t surely_spread = operands - 1 - one_of("spread", {0, 0, 1, operands - 1, 0});
  for (int operand = 0; operand < operands; ++operand) {
    const std::string name = fmt::format("operand {}", operand);
    if (operand != surely_spread && !one_in(name + " too", 4)) continue;
    shapes[operand] = spread_operand(*this, name, whole);
  }
  return shapes;
}

void Draw::set(const std::string& param, const std::vector<int64_t>& integers) {
  outline.params[param] = fmt::to_string(fmt::join(integers, ","));
}

void Draw::set_one_of(const std::string& param, const std::vector<std::string>& values) {
  // Equal values are one choice.
  std::vector<int64_t> places;
  for (const std::string& value : values) {
    places.push_back(std::ranges::find(values, value) - values.begin());
  }
  outline.params[param] = values[one_of(param, places)];
}

}  // namespace assay
