#include "reference/elementwise/logical.h"

#include <assay/elementwise.h>
#include <assay/schema.h>

#include <functional>

#include "reference/families.h"

namespace assay {
namespace {

constexpr DTypeSet only_bool{DType::boolean};

template <typename Connective>
Op connective_op(const char* name, const char* summary) {
  Op op = binary_op({
      .name = name,
      .summary = summary,
      .bound = "Exact.",
      .element =
          [](InputElement a, InputElement b, const Call& call) {
            return truth_value(Connective()(a.integer() != 0, b.integer() != 0), call);
          },
      .compares = true,
      .dtypes = only_bool,
      .fills = {Fill::uniform},
  });
  op.resolve = [broadcast = op.resolve](Signature& signature) {
    require_dtype(signature.inputs[0], "a", only_bool);
    broadcast(signature);
  };
  op.example = op.name + " bool:3x17 bool:17";
  op.benchmarks = {op.name + " bool:2048x1024 bool:2048x1024"};
  return op;
}

void resolve_negation(Signature& signature) {
  require_dtype(signature.inputs[0], "x", only_bool);
  signature.outputs = {signature.inputs[0]};
}

Oracle negation(const Call& call) {
  return [call](size_t, int64_t index) {
    return truth_value(call.inputs[0].integer(index) == 0, call);
  };
}

}  // namespace

Bounded truth_value(bool holds, const Call& call) {
  const int value = holds ? 1 : 0;
  if (call.outputs[0].dtype == DType::boolean) return exactly(value);
  return {static_cast<double>(value)};
}

void add_logical_ops(Catalogue& catalogue) {
  catalogue.add(connective_op<std::logical_and<>>("logical_and", "Whether both a and b are true."));
  catalogue.add(connective_op<std::logical_or<>>("logical_or", "Whether a or b is true."));
  catalogue.add(connective_op<std::not_equal_to<>>("logical_xor", "Whether a and b differ."));
  catalogue.add({
      .name = "logical_not",
      .summary = "Whether x is false.",
      .inputs = {{"x"}},
      .dtypes = only_bool,
      .example = "logical_not bool:3x17",
      .resolve = resolve_negation,
      .oracle = negation,
      .family = "unary",
      .bound = "Exact.",
      .benchmarks = {"logical_not bool:2048x1024"},
      .contract_words = {.result_errors = false},
  });
}

}  // namespace assay
