#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"

namespace assay {
namespace {

// One axis: `kept` elements of x from `first` on, after `before` elements of padding.
struct PaddedAxis {
  int64_t before;
  int64_t first;
  int64_t kept;
  int64_t length;
};

PaddedAxis padded_axis(const Params& params, int axis, int64_t length) {
  const int64_t before = params.integers("before")[axis];
  const int64_t after = params.integers("after")[axis];
  const int64_t kept =
      checked_add(length + std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
  if (kept < 0) refuse("axis {} has {} elements, fewer than are cropped from it", axis, length);
  return {std::max<int64_t>(before, 0), -std::min<int64_t>(before, 0), kept,
          checked_add(checked_add(length, before), after)};
}

void require_storable(double value, DType dtype) {
  if (is_float(dtype)) return;
  const IntegerRange range = integer_range(dtype);
  const bool fits = value == std::trunc(value) && value >= static_cast<double>(range.min) &&
                    value < static_cast<double>(range.max) + 1;
  const bool storable = is_quantized(dtype) ? !std::isnan(value) : fits;
  if (!storable) {
    refuse("{} cannot hold the value {}", name_of(dtype), value);
  }
}

void resolve_pad(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Params& params = signature.params;
  resolve_list(params, "before", x.rank());
  resolve_list(params, "after", x.rank());
  require_storable(params.real("value"), x.dtype);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const PaddedAxis padded = padded_axis(params, axis, x.shape[axis]);
    if (padded.kept == 0 && padded.length > 0 && params.word("mode") != "constant") {
      refuse("mode={} has nothing to repeat on axis {}, which is empty", params.word("mode"), axis);
    }
    shape.push_back(padded.length);
  }
  signature.outputs = {inherited(x, shape)};
}

// What is cropped is not read.
Cost pad_cost(const Signature& signature) {
  TensorType kept = signature.inputs[0];
  for (int axis = 0; axis < kept.rank(); ++axis) {
    kept.shape[axis] = padded_axis(signature.params, axis, kept.shape[axis]).kept;
  }
  return {.bytes = static_cast<double>(kept.byte_size() + signature.outputs[0].byte_size())};
}

int64_t modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

// The position in [0, length) that a position outside it repeats.
int64_t repeated_position(std::string_view mode, int64_t position, int64_t length) {
  if (mode == "edge" || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  if (mode == "wrap") return modulo(position, length);
  const int64_t period = 2 * (length - 1);
  return std::min(modulo(position, period), modulo(-position, period));
}

Oracle pad_oracle(const Call& call) {
  const Tensor& x = call.inputs[0];
  const TensorType& y = call.outputs[0];
  const std::string_view mode = call.params.word("mode");
  std::vector<PaddedAxis> axes;
  for (int axis = 0; axis < y.rank(); ++axis) {
    axes.push_back(padded_axis(call.params, axis, x.shape()[axis]));
  }
  const double value = call.params.real("value");
  const Bounded constant = is_integer(y.dtype) ? Bounded{value} : in_f32(value);
  return [&, mode, axes, constant, strides = dense_strides(x.shape())](size_t, int64_t index) {
    int64_t source = 0;
    for (size_t axis = axes.size(); axis-- > 0; index /= axes[axis].length) {
      int64_t position = index % axes[axis].length - axes[axis].before;
      if (position < 0 || position >= axes[axis].kept) {
        if (mode == "constant") return constant;
        position = repeated_position(mode, position, axes[axis].kept);
      }
      source += (axes[axis].first + position) * strides[axis];
    }
    return copy_of(x, source, y);
  };
}

}  // namespace

void add_pad_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "pad",
      .summary = "Extends each axis of x, as NumPy's pad. A negative amount crops first.",
      .inputs = {{"x"}},
      .params = {list_param("before", "0", "the elements to add at the start of each axis"),
                 list_param("after", "0", "the elements to add at the end of each axis"),
                 word_param("mode", {"constant", "reflect", "edge", "wrap"}, "what is added"),
                 real_param("value", "0", "the constant, as a real value")},
      .dtypes = core_dtypes,
      .example = "pad f32:3x4 before=1,2 after=0,3 mode=reflect",
      .fills = movement_fills(),
      .resolve = resolve_pad,
      .oracle = pad_oracle,
      .cost = pad_cost,
      .family = "movement",
      .bound = std::string(movement_bound) + " The constant may be rounded to f32.",
      .benchmarks = {"pad {dtype}:1x112x112x64 before=0,1,1,0 after=0,1,1,0"},
      .draw = draw_pad,
  });
}

}  // namespace assay
