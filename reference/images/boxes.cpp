#include "reference/images/boxes.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/interval.h"

namespace assay {
namespace {

bool is_plain(const Bounded& x) { return x.bound == 0 && on_grid(x.value); }

Bounded length(const Bounded& from, const Bounded& to, bool plus_one) {
  // The 1 may be added to either end first.
  const double size = std::abs(from.value) + std::abs(to.value) + plus_one;
  const double rounding = is_plain(from) && is_plain(to) ? 0 : 2 * f32_unit * size;
  return {to.value - from.value + plus_one, from.bound + to.bound + rounding};
}

Bounded area(const Bounded& width, const Bounded& height) {
  const double value = width.value * height.value;
  const double bound =
      std::abs(width.value) * height.bound + (std::abs(height.value) + height.bound) * width.bound;
  const bool exact = bound == 0 && is_f32(value);
  const double rounding = exact ? 0 : f32_unit * std::abs(value);
  return {value, bound + rounding};
}

Bounded overlap(const Box& first, const Box& second, int axis, bool plus_one) {
  const int end = axis + 2;
  const Bounded from{std::max(first[axis].value, second[axis].value),
                     std::max(first[axis].bound, second[axis].bound)};
  const Bounded to{std::min(first[end].value, second[end].value),
                   std::max(first[end].bound, second[end].bound)};
  return clamped(length(from, to, plus_one), 0, INFINITY);
}

void set_box(Tensor& boxes, int64_t row, int64_t axis, double from, double to) {
  boxes.set_real(4 * row + axis, from);
  boxes.set_real(4 * row + axis + 2, to);
}

// Sides of 16 or 32 on a grid of 16 make IoUs of exactly 1/4, 1/2 and 1, and sides of exactly the
// usual min_size.
void set_aligned_boxes(Tensor& boxes, int64_t cells, bool plus_one, Random& random) {
  for (int64_t i = 0; i < boxes.size() / 2; ++i) {
    const auto from = static_cast<double>(16 * random.integer(0, cells - 1));
    set_box(boxes, i / 2, i % 2, from, from + (random.one_in(2) ? 16 : 32) - plus_one);
  }
}

}  // namespace

TensorType box_type(const TensorType& companion, Shape shape) {
  if (is_float(companion.dtype)) return {companion.dtype, std::move(shape)};
  return {DType::qasymm16, std::move(shape), {{0.125F}, {0}}};
}

void require_coordinates(const TensorType& type, std::string_view name, DType companion,
                         DType quantized) {
  require_dtype(type, name, {is_float(companion) ? companion : quantized});
  if (!is_float(companion) && type.quantization != Quantization{{0.125F}, {0}}) {
    refuse("{} must have scale 0.125 and zero point 0", name);
  }
}

int64_t require_box_list(const TensorType& type, std::string_view name) {
  require_rank(type, name, 2);
  require_shape(type, name, {type.shape[0], 4});
  return type.shape[0];
}

void require_batch_indices(const TensorType& type, int64_t count) {
  require_dtype(type, "batch_indices", {DType::s32});
  require_shape(type, "batch_indices", {count});
}

DType proposal_dtype(const Signature& signature) {
  const DType first = signature.inputs[0].dtype;
  return is_quantized(first) ? DType::qasymm8 : first;
}

Param plus_one_param() {
  return flag_param("plus_one", false, "a side is x2 - x1 + 1, as in Caffe2");
}

Box box_at(const Tensor& boxes, int64_t row) {
  Box box;
  for (int i = 0; i < 4; ++i) box[i] = in_f32(boxes.real(4 * row + i));
  return box;
}

Box anchor_at(const Tensor& anchors, int64_t row, int64_t width, std::span<const double> stride) {
  const int64_t cell = row / anchors.shape()[0];
  Box box = box_at(anchors, row % anchors.shape()[0]);
  for (int i = 0; i < 4; ++i) {
    const double step = stride[1 - i % 2];
    const double shift = step * static_cast<double>(i % 2 == 0 ? cell % width : cell / width);
    const bool exact = is_plain(box[i]) && on_grid(step) && on_grid(shift);
    // The stride, its product and the sum are rounded.
    box[i].bound += exact ? 0 : f32_unit * (3 * std::abs(shift) + std::abs(box[i].value));
    box[i].value += shift;
  }
  return box;
}

Box transformed(const Box& box, const Box& deltas, const Tensor& image_sizes, int64_t image,
                bool plus_one, const Arithmetic& arithmetic) {
  const double declared_units =
      excess_error(Function::exp, arithmetic) * arithmetic.format.unit / f32_unit;
  Box result;
  for (int axis = 0; axis < 2; ++axis) {
    const Bounded size = side(box, axis, plus_one);
    const Bounded& move = deltas[axis];
    const double growth = deltas[axis + 2].value;
    const double factor = std::exp(growth) / 2;
    const double centre = box[axis].value + (0.5 + move.value) * size.value;
    const double half = factor * size.value;

    // The ends' errors reach the result through the centre and the size. Four sums round, the
    // products round twice, and exp has its own error and that of its argument.
    const double reach = std::abs(box[axis].value) + std::abs(box[axis + 2].value) + 1 +
                         std::abs(move.value * size.value) + std::abs(half);
    const double of_ends = box[axis].bound + size.bound * (0.5 + std::abs(move.value) + factor);
    const double of_exponential =
        (2 * ulp::exp + declared_units + 3 * std::abs(growth)) * std::abs(half);
    const double bound = of_ends + f32_unit * (5 * reach + of_exponential);
    const bool exact = growth == 0 && declared_units == 0 && size.bound == 0 && is_plain(move) &&
                       on_grid(move.value * size.value) && on_grid(half);
    const bool overflows = !(std::max(reach, 2 * factor) < float_format(DType::f32).max / 2);

    const double limit = image_sizes.real(2 * image + 1 - axis) - plus_one;
    for (const int end : {0, 2}) {
      const double value = end == 0 ? centre - half : centre + half - plus_one;
      result[axis + end] =
          clamped({value, exact ? 0 : bound}, 0, std::max(limit, 0.0), arithmetic.slack);
      result[axis + end].bound += in_f32(limit).bound;
      // An image smaller than nothing has no one right clip.
      if (overflows || !(limit >= 0)) result[axis + end] = {.ignored = true};
    }
  }
  return result;
}

Bounded side(const Box& box, int axis, bool plus_one) {
  return length(box[axis], box[axis + 2], plus_one);
}

Bounded intersection_over_union(const Box& first, const Box& second, bool plus_one) {
  const Bounded width = overlap(first, second, 0, plus_one);
  if (highest(width) == 0) return {};
  const Bounded common = area(width, overlap(first, second, 1, plus_one));
  if (highest(common) == 0) return {};
  const Bounded one = area(side(first, 0, plus_one), side(first, 1, plus_one));
  const Bounded other = area(side(second, 0, plus_one), side(second, 1, plus_one));
  const double both = std::abs(one.value) + std::abs(other.value);
  Bounded whole{one.value + other.value - common.value, one.bound + other.bound + common.bound};
  const double value = whole.value > 0 ? common.value / whole.value : 0;
  if (whole.bound == 0 && is_f32(both) && is_power_of_two(whole.value)) return {value};
  whole.bound += 2 * f32_unit * both;
  const FloatFormat f32 = float_format(DType::f32);
  if (lowest(whole) < f32.min_normal || both > f32.max) return {value, 1};
  const double largest = highest(common) / lowest(whole) * (1 + divide_error * f32_unit);
  return {value, std::min(largest - value, 1.0)};
}

void make_deltas(Tensor& deltas, const Signature&, Fill fill, Random& random) {
  for (int64_t index = 0; index < deltas.size(); ++index) {
    const bool moves = index % 4 < 2;
    const double range = (moves ? 0.5 : 1) * (fill == Fill::wide ? 6 : 1);
    const double step = moves ? 0.5 * static_cast<double>(random.integer(-1, 1)) : 0;
    deltas.set_real(index, fill == Fill::ties ? step : random.real(-range, range));
  }
}

void make_anchors(Tensor& anchors, const Signature& signature, Fill fill, Random& random) {
  const bool plus_one = signature.inputs.size() > 1 && signature.params.flag("plus_one");
  if (fill == Fill::ties) return set_aligned_boxes(anchors, 1, plus_one, random);
  for (int64_t i = 0; i < anchors.size() / 2; ++i) {
    set_box(anchors, i / 2, i % 2, 8 - random.real(6, 32), 8 + random.real(6, 32));
  }
}

void make_boxes(Tensor& boxes, const Signature& signature, Fill fill, Random& random) {
  const int64_t count = boxes.size() / 4;
  const int64_t objects = 1 + std::min<int64_t>(boxes.shape()[0] / 12, 23);
  if (fill == Fill::ties) {
    return set_aligned_boxes(boxes, 2 + objects / 2, signature.params.flag("plus_one"), random);
  }
  for (int64_t row = 0; row < count; ++row) {
    const int64_t object = random.integer(0, objects - 1);
    // A few boxes are tiny, or have no area at all.
    double reach = 40;
    if (random.one_in(8)) reach = random.one_in(3) ? 0 : 2;
    for (const int64_t axis : {0, 1}) {
      const int64_t place = axis == 0 ? 50 + 43 * (object % 6) : 50 + 37 * (object / 6);
      const double centre = static_cast<double>(place) + random.real(-8, 8);
      const double half = reach * random.real(0.4, 1);
      set_box(boxes, row, axis, centre - half, centre + half);
    }
  }
}

}  // namespace assay
