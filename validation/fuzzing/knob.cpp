#include "validation/fuzzing/knob.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "datasets/fills.h"
#include "framework/support/parts.h"
#include "validation/editable_case.h"

namespace assay {
namespace {

// Past these, no case is small enough to run, and sums of them still fit an integer.
constexpr double largest_size = 1 << 26;
constexpr double largest_integer = 0x1p40;

// A further change that may make an edited case valid again.
using Repair = std::function<void(EditableCase&)>;

int64_t& size_at(EditableCase& editable, const Knob& knob) {
  return editable.edited.signature.inputs[knob.owner].shape[knob.index];
}

size_t axes_after(const Signature& signature, const Knob& knob) {
  return signature.inputs[knob.owner].shape.size() - knob.index - 1;
}

// A window needs an input that is at least as large.
void add_wider_inputs(int64_t value, std::vector<Repair>& repairs) {
  for (const int64_t taps : {1, 3, 7}) {
    repairs.emplace_back([=](EditableCase& editable) {
      Shape& shape = editable.edited.signature.inputs[0].shape;
      for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
        shape[axis] = std::max(shape[axis], taps * value);
      }
    });
  }
}

// Sizes that are a multiple or a part of the old one stay so, as a grouped layer's channels do.
void add_proportions(std::span<const Knob> others, int64_t old_size, int64_t size,
                     std::vector<Repair>& repairs) {
  std::set<int64_t> seen = {0, old_size};
  for (const Knob& other : others) {
    const auto related = static_cast<int64_t>(other.value);
    if (old_size == 0 || !seen.insert(related).second) continue;
    const bool is_related = related % old_size == 0 || old_size % related == 0;
    if (!is_related || related * size % old_size != 0) continue;
    std::vector<Knob> followers;
    std::ranges::copy_if(others, std::back_inserter(followers),
                         [&](const Knob& each) { return each.value == other.value; });
    repairs.emplace_back([=](EditableCase& editable) {
      for (const Knob& follower : followers) {
        size_at(editable, follower) = related * size / old_size;
      }
    });
  }
}

// A row of blocks takes the next length that it can have.
void add_whole_blocks(const Signature& signature, int64_t old_size, int64_t size,
                      std::vector<Repair>& repairs) {
  for (const TensorType& input : signature.inputs) {
    if (!is_block(input.dtype) || input.shape.back() != old_size) continue;
    const int64_t block = info_of(input.dtype).block_elements;
    repairs.emplace_back([=](EditableCase& editable) {
      for (TensorType& each : editable.edited.signature.inputs) {
        const bool is_tied =
            each.rank() > 0 && (each.shape.back() == old_size || each.shape.back() == size);
        if (is_tied) each.shape.back() = parts_of(size, block) * block;
      }
    });
  }
}

void replace_in_params(Params& params, const Op& op, int64_t old_size, int64_t size) {
  for (size_t i = 0; i < op.params.size(); ++i) {
    if (op.params[i].kind != Param::Kind::integer) continue;
    std::vector<int64_t> integers = params.values[i].integers;
    std::ranges::replace(integers, old_size, size);
    params.set_integers(op.params[i].name, std::move(integers));
  }
}

// Only the op knows which equal sizes are bound to be so. The fewest are tried first.
std::vector<Repair> repairs_of_size(const Case& test_case, const Knob& knob) {
  const Signature& signature = test_case.signature;
  const int64_t old_size = signature.inputs[knob.owner].shape[knob.index];
  const auto size = static_cast<int64_t>(knob.value);
  std::vector<Knob> others = size_knobs(test_case);
  std::erase_if(others, [&](const Knob& other) { return other.owner == knob.owner; });
  std::vector<Knob> equals;
  std::vector<Knob> aligned;
  for (const Knob& other : others) {
    if (other.value != static_cast<double>(old_size)) continue;
    equals.push_back(other);
    if (axes_after(signature, other) == axes_after(signature, knob)) aligned.push_back(other);
  }

  std::vector<Repair> repairs;
  const auto add_followers = [&](std::vector<Knob> followers) {
    repairs.emplace_back([size, followers = std::move(followers)](EditableCase& editable) {
      for (const Knob& follower : followers) size_at(editable, follower) = size;
    });
  };
  constexpr size_t most_tried_singly = 5;
  if (!aligned.empty()) add_followers(aligned);
  if (equals.size() <= most_tried_singly) {
    for (const Knob& equal : equals) add_followers({equal});
  }
  if (equals.size() > 1) add_followers(equals);
  add_proportions(others, old_size, size, repairs);
  repairs.emplace_back([=](EditableCase& editable) {
    editable.replace_size(old_size, size);
    replace_in_params(editable.edited.signature.params, *editable.edited.op, old_size, size);
  });
  if (knob.owner > 0) add_wider_inputs(size, repairs);
  add_whole_blocks(signature, old_size, size, repairs);
  return repairs;
}

void set_param(Case& edited, const Knob& knob) {
  Params& params = edited.signature.params;
  ParamValue value = params.values[knob.owner];
  if (knob.kind == Knob::Kind::real_param) {
    value.reals[knob.index] = knob.value;
    params.set_reals(value.name, value.reals);
  } else {
    value.integers[knob.index] = static_cast<int64_t>(knob.value);
    params.set_integers(value.name, value.integers);
  }
}

void set_quantization(Case& edited, const Knob& knob) {
  Signature& signature = edited.signature;
  const size_t inputs = signature.inputs.size();
  if (knob.owner >= inputs) {
    fit_outputs(edited);
    edited.stated[knob.owner - inputs] = true;
  }
  TensorType& type =
      knob.owner < inputs ? signature.inputs[knob.owner] : signature.outputs[knob.owner - inputs];
  if (knob.kind == Knob::Kind::scale) {
    std::ranges::fill(type.quantization.scales, static_cast<float>(knob.value));
  } else {
    std::ranges::fill(type.quantization.zero_points, static_cast<int32_t>(knob.value));
  }
}

// The knob may be that of a case with more inputs, axes or entries in a list.
bool can_set(const Signature& signature, const Knob& knob) {
  const size_t inputs = signature.inputs.size();
  const bool has_tensor = knob.owner < inputs + signature.outputs.size();
  switch (knob.kind) {
    case Knob::Kind::size:
      return knob.owner < inputs && knob.index < signature.inputs[knob.owner].shape.size() &&
             knob.value >= 0 && knob.value <= largest_size;
    case Knob::Kind::integer_param:
    case Knob::Kind::real_param:
      return knob.index < signature.params.values[knob.owner].reals.size() &&
             (knob.is_real() || std::abs(knob.value) <= largest_integer);
    case Knob::Kind::zero_point:
      return has_tensor && std::abs(knob.value) <= largest_size;
    case Knob::Kind::scale:
      return has_tensor && knob.value > 1 / largest_integer && knob.value < largest_integer;
  }
  return false;
}

}  // namespace

std::vector<Knob> size_knobs(const Case& test_case) {
  std::vector<Knob> knobs;
  const std::vector<TensorType>& inputs = test_case.signature.inputs;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Shape& shape = inputs[input].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      knobs.push_back({Knob::Kind::size, input, axis, static_cast<double>(shape[axis])});
    }
  }
  return knobs;
}

std::vector<Knob> all_knobs(const Case& test_case) {
  const Signature& signature = test_case.signature;
  std::vector<Knob> knobs = size_knobs(test_case);
  for (size_t param = 0; param < signature.params.values.size(); ++param) {
    const bool is_real = test_case.op->params[param].kind == Param::Kind::real;
    const Knob::Kind kind = is_real ? Knob::Kind::real_param : Knob::Kind::integer_param;
    const std::vector<double>& values = signature.params.values[param].reals;
    for (size_t i = 0; i < values.size(); ++i) knobs.push_back({kind, param, i, values[i]});
  }
  size_t tensor = 0;
  for (const auto* types : {&signature.inputs, &signature.outputs}) {
    for (const TensorType& type : *types) {
      const size_t owner = tensor++;
      const Quantization& quantization = type.quantization;
      if (quantization.scales.empty()) continue;
      const double zero_point = quantization.zero_points.front();
      knobs.push_back({Knob::Kind::zero_point, owner, 0, zero_point});
      knobs.push_back({Knob::Kind::scale, owner, 0, quantization.scales.front()});
    }
  }
  return knobs;
}

std::optional<Case> with_knob(const Case& test_case, const Knob& knob, const Catalogue& catalogue) {
  if (!can_set(test_case.signature, knob)) return std::nullopt;
  EditableCase editable(test_case);
  const bool is_param =
      knob.kind == Knob::Kind::integer_param || knob.kind == Knob::Kind::real_param;
  if (knob.kind == Knob::Kind::size) {
    size_at(editable, knob) = static_cast<int64_t>(knob.value);
  } else if (is_param) {
    set_param(editable.edited, knob);
  } else {
    set_quantization(editable.edited, knob);
  }
  if (std::optional<Case> edited = editable.finish(catalogue)) return edited;

  std::vector<Repair> repairs;
  if (knob.kind == Knob::Kind::size) repairs = repairs_of_size(test_case, knob);
  if (knob.kind == Knob::Kind::integer_param && knob.value > 1) {
    add_wider_inputs(static_cast<int64_t>(knob.value), repairs);
  }
  for (const Repair& repair : repairs) {
    EditableCase repaired = editable;
    repair(repaired);
    if (std::optional<Case> edited = repaired.finish(catalogue)) return edited;
  }
  return std::nullopt;
}

}  // namespace assay
