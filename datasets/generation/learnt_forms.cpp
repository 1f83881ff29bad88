#include "datasets/generation/learnt_forms.h"

#include <fmt/core.h>

#include <algorithm>

#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

using Edit = std::function<void(Signature&)>;

std::vector<Shape> likely_shapes(const Signature& resolved) {
  std::vector<Shape> shapes;
  for (const auto* types : {&resolved.outputs, &resolved.inputs}) {
    for (const TensorType& type : *types) {
      for (int axis = type.rank(); axis-- > 0;) {
        shapes.push_back({type.shape[axis]});
        shapes.emplace_back(type.shape.begin() + axis, type.shape.end());
      }
    }
  }
  shapes.emplace_back();
  return shapes;
}

bool add_input(Sketch& sketch, const std::vector<Shape>& shapes) {
  for (const TensorType& like : {TensorType(sketch.signature().inputs[0]), TensorType{DType::s32},
                                 TensorType{DType::boolean}, TensorType{DType::f32}}) {
    for (const Shape& shape : shapes) {
      const auto add = [&](Signature& edited) {
        edited.inputs.push_back({like.dtype, shape, like.quantization});
      };
      if (sketch.attempt(add)) return true;
    }
  }
  return false;
}

// Adds a first axis to the inputs of the highest rank, or to the first input alone. Or takes it.
bool change_rank(Sketch& sketch, bool adds) {
  const int rank = std::ranges::max(sketch.signature().inputs, {}, &TensorType::rank).rank();
  if (!adds && rank == 0) return false;
  const auto change = [&](std::vector<int64_t>& list, int64_t first) {
    if (adds) {
      list.insert(list.begin(), first);
    } else {
      list.erase(list.begin());
    }
  };
  const auto edit_params = [&](Signature& edited) {
    for (const Param& param : sketch.op().params) {
      if (param.kind != Param::Kind::integer) continue;
      std::vector<int64_t> integers = edited.params.integers(param.name);
      const bool has_entry_per_axis =
          param.length == Param::any_length && std::ssize(integers) == rank && rank > 0;
      if (has_entry_per_axis) change(integers, names_axes(param) ? -1 : integers.front());
      for (int64_t& axis : integers) {
        if (names_axes(param)) axis = std::max<int64_t>(axis + (adds ? 1 : -1), 0);
      }
      edited.params.set_integers(param.name, std::move(integers));
    }
  };
  return std::ranges::any_of(std::array{sketch.signature().inputs.size(), size_t{1}},
                             [&](size_t count) {
                               return sketch.attempt([&](Signature& edited) {
                                 for (TensorType& input : std::span(edited.inputs).first(count)) {
                                   if (input.rank() == rank) change(input.shape, 2);
                                 }
                                 edit_params(edited);
                               });
                             });
}

// A flag or an axis can change which sizes must agree, so it is also tried where all of them do. An
// axis can change the rank of the weights too, as a norm's does.
void attempt_with_any_sizes(Sketch& sketch, const Edit& edit) {
  constexpr int64_t well_divisible = 12;
  const auto with_equal_sizes = [&](Signature& edited) {
    for (TensorType& input : edited.inputs) std::ranges::fill(input.shape, well_divisible);
    edit(edited);
  };
  if (sketch.attempt(edit) || sketch.attempt(with_equal_sizes)) return;
  for (int rank = 1; rank <= sketch.signature().inputs[0].rank(); ++rank) {
    const auto with_weights_of_that_rank = [&](Signature& edited) {
      for (TensorType& input : std::span(edited.inputs).subspan(1)) input.shape.resize(rank);
      with_equal_sizes(edited);
    };
    if (sketch.attempt(with_weights_of_that_rank)) return;
  }
}

std::vector<int64_t> draw_axes(Draw& draw, const Param& param, std::vector<int64_t> axes,
                               int rank) {
  if (param.length == 1) return {rank - 1 - draw.between(param.name, 0, rank - 1)};
  const bool is_an_order = std::ssize(axes) == rank && !std::ranges::is_sorted(axes);
  if (is_an_order || param.name == "perm") {
    axes.clear();
    for (int64_t axis = 0; axis < rank; ++axis) {
      axes.insert(axes.begin() + draw.between(fmt::format("place {}", axis), 0, axis), axis);
    }
    return axes;
  }
  axes.clear();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (draw.one_in(fmt::format("{} has {}", param.name, axis), 2)) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Sketch whole_example(const Op& op, const Catalogue& catalogue) {
  const std::optional<Case> example = with_context(
      "the example of " + op.name, [&] { return parse_case(op.example, {catalogue}); });
  if (!example || example->op != &op) refuse("the example of {} is no case of it", op.name);
  Signature unresolved = example->signature;
  unresolved.outputs.clear();
  // What `resolve` worked out for these shapes would not suit others.
  for (const Param& param : op.params) {
    const bool is_given = op.example.find(" " + param.name + "=") != std::string::npos;
    if (param.fallback == "" && !is_given) unresolved.params.set_integers(param.name, {});
  }
  Sketch sketch(op, std::move(unresolved));
  const std::vector<Shape> shapes = likely_shapes(example->signature);
  while (sketch.signature().inputs.size() < op.inputs.size()) {
    if (!add_input(sketch, shapes)) break;
  }
  return sketch;
}

void draw_form(Draw& draw, Sketch& sketch) {
  const int64_t more_axes = draw.one_of("more axes", {0, 0, 0, 0, 0, 1, 1, 2, 2, 3, -1, -1, -2});
  for (int64_t step = 0; step < std::abs(more_axes); ++step) change_rank(sketch, more_axes > 0);

  const int rank = sketch.signature().inputs[0].rank();
  for (size_t i = 0; i < sketch.op().params.size(); ++i) {
    const Param& param = sketch.op().params[i];
    if (param.kind == Param::Kind::word) {
      const std::string& word =
          param.words[draw.between(param.name, 0, std::ssize(param.words) - 1)];
      attempt_with_any_sizes(sketch,
                             [&](Signature& edited) { edited.params.values[i].word = word; });
    } else if (param.kind == Param::Kind::flag || (names_axes(param) && rank > 0)) {
      std::vector<int64_t> integers = sketch.signature().params.values[i].integers;
      if (param.kind == Param::Kind::flag) {
        if (draw.one_in(param.name, 2)) integers[0] = 1 - integers[0];
      } else {
        integers = draw_axes(draw, param, integers, rank);
      }
      attempt_with_any_sizes(
          sketch, [&](Signature& edited) { edited.params.set_integers(param.name, integers); });
    }
  }
}

}  // namespace assay
