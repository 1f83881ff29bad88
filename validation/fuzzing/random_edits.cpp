#include "validation/fuzzing/random_edits.h"

#include <algorithm>
#include <cmath>

#include "framework/support/random_picks.h"
#include "framework/support/text.h"
#include "validation/editable_case.h"
#include "validation/fuzzing/weight.h"

namespace assay {
namespace {

int64_t near_a_block(Random& random) {
  const int64_t block = int64_t{1} << random.integer(2, random.one_in(4) ? 13 : 7);
  const int64_t blocks = random.integer(1, 3);
  return blocks * block + random.integer(-1, 1);
}

int64_t of_any_magnitude(Random& random) {
  const int64_t least = int64_t{1} << random.integer(4, 12);
  return random.integer(least, 2 * least);
}

int64_t any_size(Random& random) {
  const int64_t percent = random.integer(0, 99);
  if (percent < 1) return 0;
  if (percent < 6) return 1;
  if (percent < 22) return random.integer(1, 9);
  if (percent < 42) return random.integer(1, 70);
  if (percent < 54) return random.integer(71, 330);
  if (percent < 69) return 8 * random.integer(1, 16);
  if (percent < 79) return 16 * random.integer(1, 32);
  if (percent < 93) return near_a_block(random);
  return of_any_magnitude(random);
}

void edit_shapes(EditableCase& editable, Random& random) {
  Shape& shape = any_item(editable.edited.signature.inputs, random).shape;
  if (shape.empty() || random.one_in(3)) {
    const int axis = static_cast<int>(random.integer(0, editable.rank()));
    if (axis < editable.rank() && random.one_in(2)) return editable.remove_axis(axis);
    return editable.insert_axis(axis, random.integer(1, 4));
  }
  int64_t& size = any_item(shape, random);
  if (random.one_in(3)) {
    size = 1;
  } else {
    editable.replace_size(size, any_size(random));
  }
}

// Near the present value, near 0, or on each side of a dimension, as an index or its negative.
int64_t boundary_integer(int64_t present, const Signature& signature, Random& random) {
  const Shape& shape = signature.inputs[0].shape;
  if (random.one_in(3) && std::abs(static_cast<double>(present)) < 1e9) {
    return present + random.integer(-2, 2);
  }
  if (random.one_in(8)) return random.integer(0, 32);
  if (shape.empty() || random.one_in(2)) return random.integer(-2, 7);
  const int64_t size = any_item(shape, random);
  const int64_t near = size + random.integer(-1, 1);
  return random.one_in(3) ? -near : near;
}

double boundary_real(double present, Random& random) {
  if (random.one_in(6)) return static_cast<double>(random.integer(-1, 2));
  const double base = std::isfinite(present) && present != 0 ? present : random.real(-4, 4);
  const double factor = std::ldexp(1, static_cast<int>(random.integer(-2, 2)));
  return parse_real(
      fmt::format("{:.3g}", base * factor * (random.one_in(2) ? 1 : random.real(1, 2))));
}

void edit_param(EditableCase& editable, Random& random) {
  Signature& signature = editable.edited.signature;
  const int64_t index = random.integer(0, std::ssize(editable.defaulted) - 1);
  const Param& param = editable.edited.op->params[index];
  ParamValue value = signature.params.values[index];
  if (param.kind == Param::Kind::word) {
    signature.params.values[index].word = any_item(param.words, random);
  } else if (value.reals.empty() || random.one_in(8)) {
    editable.defaulted[index] = true;
  } else if (param.kind == Param::Kind::real) {
    double& real = any_item(value.reals, random);
    real = boundary_real(real, random);
    signature.params.set_reals(param.name, value.reals);
  } else {
    int64_t& integer = any_item(value.integers, random);
    if (param.kind == Param::Kind::flag) {
      integer = 1 - integer;
    } else if (param.length == Param::any_length && random.one_in(4)) {
      std::swap(integer, any_item(value.integers, random));
      if (random.one_in(2)) value.integers.pop_back();
    } else {
      integer = boundary_integer(integer, signature, random);
    }
    signature.params.set_integers(param.name, value.integers);
  }
}

void edit_quantization(EditableCase& editable, Random& random) {
  Signature& signature = editable.edited.signature;
  TensorType& type = random.one_in(4) ? signature.outputs[0] : any_item(signature.inputs, random);
  Quantization& quantization = type.quantization;
  if (quantization.scales.empty()) return;
  if (random.one_in(2)) {
    float& scale = quantization.scales.front();
    scale = static_cast<float>(random.one_in(3) ? std::ldexp(1, std::ilogb(scale))
                                                : boundary_real(scale, random));
    return;
  }
  const IntegerRange range = integer_range(type.dtype);
  const int64_t end = random.one_in(2) ? range.min : range.max;
  quantization.zero_points.front() =
      static_cast<int32_t>(random.one_in(2) ? end : random.integer(range.min, range.max));
}

// The op refuses the result if it needs the input that is dropped.
void edit_input_count(EditableCase& editable, Random& random) {
  std::vector<TensorType>& inputs = editable.edited.signature.inputs;
  if (editable.edited.op->inputs.back().repeats && random.one_in(2)) {
    const TensorType last = inputs.back();
    inputs.insert(inputs.end(), random.integer(1, 4), last);
  } else if (inputs.size() > 1) {
    inputs.pop_back();
  }
}

void edit(EditableCase& editable, Random& random) {
  const Input& last =
      input_schema(*editable.edited.op, editable.edited.signature.inputs.size() - 1);
  if ((last.optional || last.repeats) && random.one_in(6))
    return edit_input_count(editable, random);
  if (!editable.defaulted.empty() && random.one_in(2)) return edit_param(editable, random);
  if (is_quantized(case_dtype(editable.edited)) && random.one_in(2)) {
    return edit_quantization(editable, random);
  }
  edit_shapes(editable, random);
}

}  // namespace

Knob with_random_size(const Knob& size, std::span<const Knob> sizes, Random& random) {
  if (random.one_in(12)) return size.at(any_item(sizes, random).value);
  int64_t drawn = any_size(random);
  if (random.one_in(4)) drawn = aligned_like(drawn, static_cast<int64_t>(size.value));
  return size.at(static_cast<double>(drawn));
}

std::optional<Case> with_random_edit(const Case& test_case, const Catalogue& catalogue,
                                     Random& random) {
  const std::vector<Knob> sizes = size_knobs(test_case);
  if (!sizes.empty() && random.one_in(3)) {
    const Knob size = any_item(sizes, random);
    return with_knob(test_case, with_random_size(size, sizes, random), catalogue);
  }
  // Two edits at a time can cross a gap where either alone is refused.
  EditableCase editable(test_case);
  for (int64_t edits = random.integer(1, 2); edits > 0; --edits) edit(editable, random);
  return editable.finish(catalogue);
}

}  // namespace assay
