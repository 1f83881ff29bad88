#include "validation/fuzzer.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "datasets/fills.h"
#include "framework/support/text.h"
#include "validation/editable_case.h"
#include "validation/size_class.h"

namespace assay {
namespace {

bool is_cheap(const Case& test_case) { return size_class(test_case) <= SizeClass::cheap; }

template <typename Container>
auto& one_of(Container& items, Random& random) {
  return items[random.integer(0, std::ssize(items) - 1)];
}

int64_t boundary_size(Random& random) {
  if (random.one_in(40)) return 0;
  if (random.one_in(3)) return random.integer(1, 9);
  if (random.one_in(2)) return random.integer(1, 70);
  const int64_t block = int64_t{1} << random.integer(2, random.one_in(4) ? 13 : 7);
  const int64_t blocks = random.integer(1, 3);
  return blocks * block + random.integer(-1, 1);
}

void edit_shapes(EditableCase& editable, Random& random) {
  Shape& shape = one_of(editable.edited.signature.inputs, random).shape;
  if (shape.empty() || random.one_in(8)) {
    const int axis = static_cast<int>(random.integer(0, editable.rank()));
    if (axis < editable.rank() && random.one_in(2)) return editable.remove_axis(axis);
    return editable.insert_axis(axis, random.integer(1, 4));
  }
  int64_t& size = one_of(shape, random);
  if (random.one_in(3)) {
    size = random.one_in(3) ? 1 : boundary_size(random);
  } else {
    editable.replace_size(size, boundary_size(random));
  }
}

// Near the present value, near 0, or on each side of a dimension, as an index or its negative.
int64_t boundary_integer(int64_t present, const Signature& signature, Random& random) {
  const Shape& shape = signature.inputs[0].shape;
  if (random.one_in(3) && std::abs(static_cast<double>(present)) < 1e9) {
    return present + random.integer(-2, 2);
  }
  if (shape.empty() || random.one_in(2)) return random.integer(-2, 7);
  const int64_t size = one_of(shape, random);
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
    signature.params.values[index].word = one_of(param.words, random);
  } else if (value.reals.empty() || random.one_in(8)) {
    editable.defaulted[index] = true;
  } else if (param.kind == Param::Kind::real) {
    double& real = one_of(value.reals, random);
    real = boundary_real(real, random);
    signature.params.set_reals(param.name, value.reals);
  } else {
    int64_t& integer = one_of(value.integers, random);
    if (param.kind == Param::Kind::flag) {
      integer = 1 - integer;
    } else if (param.length == Param::any_length && random.one_in(4)) {
      std::swap(integer, one_of(value.integers, random));
      if (random.one_in(2)) value.integers.pop_back();
    } else {
      integer = boundary_integer(integer, signature, random);
    }
    signature.params.set_integers(param.name, value.integers);
  }
}

void edit_quantization(EditableCase& editable, Random& random) {
  Signature& signature = editable.edited.signature;
  TensorType& type = random.one_in(4) ? signature.outputs[0] : one_of(signature.inputs, random);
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

void edit(EditableCase& editable, Random& random) {
  if (!editable.defaulted.empty() && random.one_in(3)) return edit_param(editable, random);
  if (is_quantized(case_dtype(editable.edited)) && random.one_in(4)) {
    return edit_quantization(editable, random);
  }
  edit_shapes(editable, random);
}

}  // namespace

Fuzzer::Fuzzer(std::span<const Case* const> starting_points, const Catalogue& catalogue,
               uint64_t seed)
    : catalogue_(catalogue), seed_(seed) {
  std::map<std::string, std::vector<const Case*>> groups;
  for (const Case* start : starting_points) groups[start->op->name].push_back(start);
  for (auto& [name, group] : groups) {
    const auto cheap = [](const Case* start) { return is_cheap(*start); };
    if (std::ranges::any_of(group, cheap)) std::erase_if(group, std::not_fn(cheap));
    by_op_.push_back(std::move(group));
  }
}

Case Fuzzer::draw(uint64_t number) const {
  Random random(stable_hash(std::to_string(number), seed_));
  const Case& start = *one_of(by_op_[number % by_op_.size()], random);
  Case drawn = EditableCase(start).finish(catalogue_).value_or(start);

  // Two edits at a time can cross a gap where either alone is refused.
  const int64_t wanted = random.integer(1, 8);
  for (int64_t kept = 0, tried = 0; kept < wanted && tried < 4 * wanted; ++tried) {
    EditableCase editable(drawn);
    for (int64_t edits = random.integer(1, 2); edits > 0; --edits) edit(editable, random);
    std::optional<Case> edited = editable.finish(catalogue_);
    if (!edited || !is_cheap(*edited) || case_dtype(*edited) != case_dtype(start)) continue;
    drawn = std::move(*edited);
    ++kept;
  }
  const std::vector<Fill> fills = suitable_fills(drawn);
  drawn.fill = one_of(fills, random);
  drawn.seed = random.integer(0, 999'999);
  return drawn;
}

}  // namespace assay
