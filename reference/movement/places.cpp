#include "reference/movement/places.h"

#include <assay/schema.h>

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>
#include <utility>

#include "framework/op/indexing.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::optional<int64_t> position_on_axis(int64_t index, int64_t length) {
  if (index < -length || index >= length) return std::nullopt;
  return index < 0 ? index + length : index;
}

// The lengths of the axes that a row of the indices addresses.
Shape indexed_lengths(const Shape& data, const Shape& indices, int batch_axes) {
  return {data.begin() + batch_axes, data.begin() + batch_axes + indices.back()};
}

// Just outside the range, far outside, or inside only if its high bits are dropped.
int64_t stray_index(int64_t length, DType dtype, Random& random) {
  const IntegerRange range = integer_range(dtype);
  const int64_t high_bit = int64_t{1} << (dtype == DType::s64 ? 32 : 16);
  const std::array strays{-length - 1, length, range.min, range.max, std::max(high_bit, length)};
  return strays[random.integer(0, std::ssize(strays) - 1)];
}

int64_t index_for(int64_t position, int64_t length, DType dtype, Fill fill, Random& random) {
  if (fill == Fill::uniform) return position;
  if (random.one_in(8)) return stray_index(length, dtype, random);
  return random.one_in(3) ? position - length : position;
}

// Numbers of [0, range). Fewer than `count` if no more can be drawn.
std::vector<int64_t> draw_positions(int64_t count, int64_t range, Fill fill, Repeats repeats,
                                    Random& random) {
  if (repeats == Repeats::never || range == 0) return distinct_numbers(count, range, random);
  std::vector<int64_t> positions;
  while (std::ssize(positions) < count) {
    // Neighbours that collide are the ones that a vector of updates gets wrong.
    const bool as_before = fill != Fill::uniform && !positions.empty() && random.one_in(4);
    positions.push_back(as_before ? positions.back() : random.integer(0, range - 1));
  }
  return positions;
}

}  // namespace

void resolve_element_indices(Signature& signature) {
  const TensorType& data = signature.inputs[0];
  const TensorType& indices = signature.inputs[1];
  const int indexed_axis = resolve_axis(signature);
  require_dtype(indices, "indices", index_dtypes);
  require_rank(indices, "indices", data.rank());
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (axis == indexed_axis || indices.shape[axis] <= data.shape[axis]) continue;
    refuse("indices has {} entries on axis {}, where data has only {}", indices.shape[axis], axis,
           data.shape[axis]);
  }
}

Places element_places(const Call& call) {
  const Shape& data = call.inputs[0].shape();
  const Tensor& indices = call.inputs[1];
  const int64_t axis = call.params.integer("axis");
  View line_starts{.shape = indices.shape(), .strides = dense_strides(data)};
  const int64_t stride = std::exchange(line_starts.strides[axis], 0);
  const int64_t length = data[axis];
  return {.of = [=, &indices](int64_t element) -> std::optional<int64_t> {
    const std::optional<int64_t> position = position_on_axis(indices.integer(element), length);
    if (!position) return std::nullopt;
    return line_starts(element) + *position * stride;
  }};
}

Shape resolve_tuple_indices(const Signature& signature, int batch_axes) {
  const Shape& data = signature.inputs[0].shape;
  const TensorType& indices = signature.inputs[1];
  require_dtype(indices, "indices", index_dtypes);
  require_min_rank(signature.inputs[0], "data", batch_axes + 1);
  require_min_rank(indices, "indices", batch_axes + 1);
  if (!std::equal(data.begin(), data.begin() + batch_axes, indices.shape.begin())) {
    refuse("the first {} axes of data and indices must be equal", batch_axes);
  }
  const int64_t coordinates = indices.shape.back();
  const int64_t free_axes = std::ssize(data) - batch_axes;
  if (coordinates < 1 || coordinates > free_axes) {
    refuse("a row of indices must have 1 to {} coordinates, not {}", free_axes, coordinates);
  }
  Shape slices(indices.shape.begin(), indices.shape.end() - 1);
  slices.insert(slices.end(), data.begin() + batch_axes + coordinates, data.end());
  return slices;
}

Places tuple_places(const Call& call, int batch_axes) {
  const Shape& data = call.inputs[0].shape();
  const Tensor& indices = call.inputs[1];
  const Shape lengths = indexed_lengths(data, indices.shape(), batch_axes);
  const int64_t indices_of_a_batch = element_count(std::span(indices.shape()).subspan(batch_axes));
  const auto place_of = [=, &indices](int64_t tuple) -> std::optional<int64_t> {
    int64_t next = tuple * std::ssize(lengths);
    int64_t place = next / indices_of_a_batch;
    for (const int64_t length : lengths) {
      const std::optional<int64_t> position = position_on_axis(indices.integer(next++), length);
      if (!position) return std::nullopt;
      place = place * length + *position;
    }
    return place;
  };
  return {element_count(std::span(data).subspan(batch_axes + lengths.size())), place_of};
}

void draw_element_indices(Tensor& indices, const Signature& signature, Fill fill, Repeats repeats,
                          Random& random) {
  if (indices.size() == 0) return;
  const auto axis = static_cast<int>(signature.params.integer("axis"));
  const int64_t length = signature.inputs[0].shape[axis];
  const Rows lines(indices.shape(), axis);
  for (int64_t line = 0; line < lines.count(); ++line) {
    std::vector<int64_t> drawn = draw_positions(lines.length, length, fill, repeats, random);
    for (int64_t& entry : drawn) entry = index_for(entry, length, indices.dtype(), fill, random);
    drawn.resize(lines.length, length);
    for (int64_t i = 0; i < lines.length; ++i) indices.set_integer(lines.index(line, i), drawn[i]);
  }
}

void draw_tuple_indices(Tensor& indices, const Signature& signature, int batch_axes, Fill fill,
                        Repeats repeats, Random& random) {
  const Shape lengths = indexed_lengths(signature.inputs[0].shape, indices.shape(), batch_axes);
  const Shape strides = dense_strides(lengths);
  const int64_t tuples = indices.size() / std::ssize(lengths);
  const std::vector<int64_t> places =
      draw_positions(tuples, element_count(lengths), fill, repeats, random);
  int64_t next = 0;
  for (int64_t tuple = 0; tuple < tuples; ++tuple) {
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      int64_t index = lengths[axis];
      if (tuple < std::ssize(places)) {
        const int64_t position = places[tuple] / strides[axis] % lengths[axis];
        index = index_for(position, lengths[axis], indices.dtype(), fill, random);
      }
      indices.set_integer(next++, index);
    }
  }
}

// The start of a shuffle of the whole range, of which only the moved entries are kept.
std::vector<int64_t> distinct_numbers(int64_t count, int64_t range, Random& random) {
  std::unordered_map<int64_t, int64_t> moved;
  const auto entry = [&](int64_t at) -> int64_t& {
    return moved.try_emplace(at, at).first->second;
  };
  std::vector<int64_t> numbers(std::min(count, range));
  for (int64_t next = 0; next < std::ssize(numbers); ++next) {
    const int64_t displaced = entry(next);
    numbers[next] = std::exchange(entry(random.integer(next, range - 1)), displaced);
  }
  return numbers;
}

}  // namespace assay
