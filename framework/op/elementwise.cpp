#include <assay/elementwise.h>
#include <assay/rounding.h>
#include <assay/schema.h>

#include <utility>

#include "framework/op/elementwise_blocks.h"
#include "framework/op/indexing.h"
#include "framework/support/text.h"

namespace assay {
namespace {

using UnaryFunction = decltype(Unary::function);
using UnaryInteger = decltype(Unary::integer);
using BinaryFunction = decltype(Binary::function);
using BinaryInteger = decltype(Binary::integer);

DTypeSet operand_dtypes(bool takes_integers) {
  return takes_integers ? number_dtypes : real_dtypes;
}

// The usual parameters are there for an op that cannot do without them.
std::string example_line(const std::string& line, const std::vector<Param>& params,
                         const CaseHints& hints) {
  return has_required_param(params) ? line + " " + hints.usual_params : line;
}

Bounded unary_element(UnaryFunction function, UnaryInteger integer, InputElement x,
                      const Call& call) {
  const DType output = call.outputs[0].dtype;
  if (is_integer(x.tensor.dtype()) && is_integer(output)) {
    return exactly(wrap_to(output, integer(x.integer(), call)));
  }
  const double real = x.real();
  if (is_float(x.tensor.dtype())) return function(real, call);
  // Dequantizing in f32 moves the operand, perhaps across a step of floor or round.
  return either(function(real, call), function(round_to(DType::f32, real), call));
}

Bounded binary_element(BinaryFunction function, BinaryInteger integer, InputElement a,
                       InputElement b, const Call& call) {
  const DType output = call.outputs[0].dtype;
  if (is_integer(a.tensor.dtype()) && is_integer(output)) {
    return exactly(wrap_to(output, integer(a.integer(), b.integer())));
  }
  const Bounded result = function(a.real(), b.real(), call);
  if (is_float(a.tensor.dtype())) return result;
  // The operands may be rounded to f32 first.
  return either(result,
                function(round_to(DType::f32, a.real()), round_to(DType::f32, b.real()), call));
}

auto unary_resolve(const Unary& unary) {
  return [dtypes = operand_dtypes(unary.integer != nullptr), check = unary.check,
          selects = unary.selects](Signature& signature) {
    const TensorType& x = signature.inputs[0];
    require_dtype(x, "x", dtypes);
    if (check != nullptr) check(signature.params);
    signature.outputs = {selects ? inherited(x, x.shape) : fitted(x, x.shape)};
  };
}

auto unary_oracle(const Unary& unary) {
  return [function = unary.function, integer = unary.integer](const Call& call) -> Oracle {
    return [=](size_t, int64_t index) {
      return unary_element(function, integer, {call.inputs[0], index}, call);
    };
  };
}

// Elements are made in place, since copying one that was just written stalls the processor.
auto unary_blocks(const Unary& unary) {
  return [function = unary.function, oracle = unary_oracle(unary)](const Call& call) {
    BlockOracle looked_up = from_table(call, oracle);
    if (looked_up.count > 0 || !is_float(call.inputs[0].dtype())) return looked_up;
    const BroadcastReals input(call.inputs[0], call.outputs[0].shape);
    return in_stretches(call, [=](int64_t first, std::span<Bounded> elements) {
      const std::vector<double> x = input.read(first, elements.size());
      for (size_t i = 0; i < x.size(); ++i) new (&elements[i]) Bounded(function(x[i], call));
    });
  };
}

auto binary_resolve(const Binary& binary) {
  const DTypeSet dtypes =
      binary.element != nullptr ? all_dtypes : operand_dtypes(binary.integer != nullptr);
  return [dtypes, check = binary.check, selects = binary.selects,
          compares = binary.compares](Signature& signature) {
    const TensorType& a = signature.inputs[0];
    const TensorType& b = signature.inputs[1];
    require_dtype(a, "a", dtypes);
    require_dtype(b, "b", {a.dtype});
    if (check != nullptr) check(signature.params);
    const Shape shape = broadcast_shapes(a.shape, b.shape);
    if (compares) {
      signature.outputs = {{DType::boolean, shape}};
    } else {
      signature.outputs = {selects ? inherited(a, shape) : fitted(a, shape)};
    }
  };
}

auto binary_oracle(const Binary& binary) {
  return [function = binary.function, integer = binary.integer,
          element = binary.element](const Call& call) -> Oracle {
    const View in_a = broadcast_view(call.inputs[0].shape(), call.outputs[0].shape);
    const View in_b = broadcast_view(call.inputs[1].shape(), call.outputs[0].shape);
    return [=](size_t, int64_t index) {
      const InputElement a{call.inputs[0], in_a(index)};
      const InputElement b{call.inputs[1], in_b(index)};
      if (element != nullptr) return element(a, b, call);
      return binary_element(function, integer, a, b, call);
    };
  };
}

auto binary_blocks(const Binary& binary) {
  return [function = binary.function, oracle = binary_oracle(binary)](const Call& call) {
    BlockOracle looked_up = from_table(call, oracle);
    const bool takes_floats = function != nullptr && is_float(call.inputs[0].dtype());
    if (looked_up.count > 0 || !takes_floats) return looked_up;
    const BroadcastReals left(call.inputs[0], call.outputs[0].shape);
    const BroadcastReals right(call.inputs[1], call.outputs[0].shape);
    return in_stretches(call, [=](int64_t first, std::span<Bounded> elements) {
      const std::vector<double> a = left.read(first, elements.size());
      const std::vector<double> b = right.read(first, elements.size());
      for (size_t i = 0; i < a.size(); ++i) new (&elements[i]) Bounded(function(a[i], b[i], call));
    });
  };
}

}  // namespace

Op unary_op(Unary unary) {
  using enum Fill;
  if (unary.function == nullptr) refuse("the op {} needs a function", unary.name);
  const Fill second_fill = unary.usual_fill == wide ? uniform : wide;
  Op op{.name = std::move(unary.name),
        .summary = std::move(unary.summary),
        .inputs = {{"x"}},
        .dtypes = unary.dtypes,
        .fills = {unary.usual_fill, second_fill, sweep, halves, extremes, special, trend, outliers,
                  sparse},
        .resolve = unary_resolve(unary),
        .oracle = unary_oracle(unary),
        .family = "unary",
        .block_oracle = unary_blocks(unary)};
  op.params = std::move(unary.params);
  op.bound = std::move(unary.bound);
  op.hints = std::move(unary.hints);
  op.contract_words = std::move(unary.contract_words);
  op.example = example_line(op.name + " f32:3x17", op.params, op.hints);
  return op;
}

Op binary_op(Binary binary) {
  if ((binary.function == nullptr) == (binary.element == nullptr)) {
    refuse("the op {} needs one of function and element", binary.name);
  }
  Op op{.name = std::move(binary.name),
        .summary = std::move(binary.summary),
        .inputs = {{"a"}, {"b"}},
        .dtypes = binary.dtypes,
        .resolve = binary_resolve(binary),
        .oracle = binary_oracle(binary),
        .family = "binary",
        .block_oracle = binary_blocks(binary)};
  op.params = std::move(binary.params);
  op.fills = std::move(binary.fills);
  op.bound = std::move(binary.bound);
  op.hints = std::move(binary.hints);
  op.contract_words = std::move(binary.contract_words);
  if (binary.compares) op.contract_words.result_errors = false;
  op.example = example_line(op.name + " f32:3x17 f32:17", op.params, op.hints);
  return op;
}

}  // namespace assay
