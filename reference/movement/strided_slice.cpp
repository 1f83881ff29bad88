#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"

namespace assay {
namespace {

bool has_bit(const Params& params, std::string_view mask, int axis) {
  return (params.integer(mask) >> axis & 1) != 0;
}

// The positions first, first + step, ... that a slice takes from one axis.
struct Progression {
  int64_t first;
  int64_t step;
  int64_t count;
};

Progression slice_of_axis(const Params& params, int axis, int64_t length) {
  const int64_t begin = params.integers("begin")[axis];
  const int64_t step = params.integers("strides")[axis];
  if (step == 0) refuse("the stride of axis {} is 0", axis);
  const auto from_start = [&](int64_t index) { return index < 0 ? index + length : index; };
  if (has_bit(params, "shrink_axis_mask", axis)) {
    if (begin < -length || begin >= length) {
      refuse("axis {} is shrunk to element {}, but it has {} elements", axis, begin, length);
    }
    return {.first = from_start(begin), .step = 0, .count = 1};
  }

  // Walking backwards, the stop may be one before the first element.
  const int64_t start = step > 0 ? 0 : length - 1;
  const int64_t stop = step > 0 ? length : -1;
  const auto clamped = [&](int64_t index) {
    return std::clamp(from_start(index), std::min(start, stop), std::max(start, stop));
  };
  const int64_t first = has_bit(params, "begin_mask", axis) ? start : clamped(begin);
  const int64_t end =
      has_bit(params, "end_mask", axis) ? stop : clamped(params.integers("end")[axis]);
  const int64_t direction = step > 0 ? 1 : -1;
  const bool is_empty = (end - first) * direction <= 0;
  if (is_empty) return {.first = 0, .step = 0, .count = 0};
  const int64_t count = (end - first - direction) / step + 1;
  return {.first = first, .step = count == 1 ? 0 : step, .count = count};
}

// Extends a list to the rank. The axes that it lacked get their bits set in its mask.
void complete_list(Params& params, std::string_view name, std::string_view mask, int given,
                   int rank) {
  if (params.integers(name).empty()) given = 0;
  std::vector<int64_t> list = resolve_list(params, name, given);
  list.resize(rank, 0);
  params.set_integers(name, list);
  params.set_integers(mask, {params.integer(mask) | ((1 << rank) - (1 << given))});
}

void complete_lists(Params& params, int rank) {
  size_t longest = std::max(params.integers("begin").size(), params.integers("end").size());
  const size_t stride_count = params.integers("strides").size();
  if (stride_count > 1) longest = std::max(longest, stride_count);
  if (longest > static_cast<size_t>(rank)) {
    refuse("the slice has {} axes, but x has rank {}", longest, rank);
  }
  const int given = longest == 0 ? rank : static_cast<int>(longest);
  complete_list(params, "begin", "begin_mask", given, rank);
  complete_list(params, "end", "end_mask", given, rank);
  std::vector<int64_t> strides;
  if (stride_count > 0) strides = resolve_list(params, "strides", given);
  strides.resize(rank, 1);
  params.set_integers("strides", strides);
}

void resolve_slice(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Params& params = signature.params;
  for (const char* mask : {"begin_mask", "end_mask", "shrink_axis_mask"}) {
    require_range(params, mask, 0, (1 << x.rank()) - 1);
  }
  complete_lists(params, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t count = slice_of_axis(params, axis, x.shape[axis]).count;
    if (!has_bit(params, "shrink_axis_mask", axis)) shape.push_back(count);
  }
  signature.outputs = {inherited(x, shape)};
}

Oracle slice_oracle(const Call& call) {
  const TensorType& x = call.inputs[0].type();
  const Shape strides = dense_strides(x.shape);
  View view;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Progression slice = slice_of_axis(call.params, axis, x.shape[axis]);
    view.shape.push_back(slice.count);
    view.strides.push_back(slice.step * strides[axis]);
    view.offset += slice.first * strides[axis];
  }
  return copy_through(view, call);
}

}  // namespace

void add_strided_slice_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "strided_slice",
      .summary = "NumPy's x[begin:end:stride] on each axis. Axes past the lists are taken whole.",
      .inputs = {{"x"}},
      .params = {list_param("begin", "", "the first index on each axis"),
                 list_param("end", "", "the index to stop before on each axis"),
                 list_param("strides", "1", "the step on each axis; not 0"),
                 integer_param("begin_mask", "0", "bit i: axis i runs from its start"),
                 integer_param("end_mask", "0", "bit i: axis i runs to its end"),
                 integer_param("shrink_axis_mask", "0",
                               "bit i: axis i gives the element at begin, and disappears")},
      .dtypes = core_dtypes,
      .example = "strided_slice f32:4x6 begin=1,5 end=3,0 strides=1,-2",
      .fills = movement_fills(),
      .resolve = resolve_slice,
      .oracle = slice_oracle,
      .cost =
          [](const Signature& signature) {
            return Cost{0, 2 * static_cast<double>(signature.outputs[0].byte_size())};
          },
      .family = "movement",
      .bound = movement_bound,
      .benchmarks = {"strided_slice {dtype}:1024x1024 begin=0,0 end=1024,1024 strides=1,2"},
      .draw = draw_strided_slice,
  });
}

}  // namespace assay
