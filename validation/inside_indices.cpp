#include "validation/inside_indices.h"

#include <fmt/core.h>

#include <algorithm>

namespace assay {
namespace {

// The lengths of the axes that consecutive indices address, in turn.
Shape indexed_lengths(const Case& test_case, size_t input) {
  const std::string& op = test_case.op->name;
  const Signature& signature = test_case.signature;
  const Shape& data = signature.inputs[0].shape;
  if (op == "scatter_rows") return {data[data.size() - 2]};
  if (!op.ends_with("_nd")) return {data[signature.params.integer("axis")]};
  const int64_t batch_axes = op == "gather_nd" ? signature.params.integer("batch_dims") : 0;
  const auto first = data.begin() + batch_axes;
  return {first, first + signature.inputs[input].shape.back()};
}

// Without a reduction, updates that meet would make a correct kernel's runs differ.
bool must_not_repeat(const Case& test_case) {
  const std::string& op = test_case.op->name;
  const bool may_reduce = op == "scatter_elements" || op == "scatter_nd";
  return may_reduce && test_case.signature.params.word("reduction") == "none";
}

bool is_inside(int64_t index, int64_t length) { return 0 <= index && index < length; }

}  // namespace

bool needs_inside_indices(const Contract& contract, const Op& op, size_t input) {
  return contract.chooses("indices", "inside") && input_schema(op, input).name == "indices";
}

std::string reason_indices_are_outside(const Case& test_case, size_t input, const Tensor* given) {
  if (test_case.signature.inputs[input].size() == 0) return "";
  const Shape lengths = indexed_lengths(test_case, input);
  if (std::ranges::count(lengths, 0) > 0) {
    return "no index is inside an empty axis, and the kernel declares indices=inside";
  }
  for (int64_t i = 0; given != nullptr && i < given->size(); ++i) {
    const int64_t length = lengths[i % std::ssize(lengths)];
    if (is_inside(given->integer(i), length)) continue;
    return fmt::format("the index {} is outside [0, {}), and the kernel declares indices=inside",
                       given->integer(i), length);
  }
  return "";
}

void move_indices_inside(const Case& test_case, size_t input, Tensor& indices, Random& random) {
  if (must_not_repeat(test_case)) {
    input_schema(*test_case.op, input).adjust(indices, test_case.signature, Fill::uniform, random);
  }
  const Shape lengths = indexed_lengths(test_case, input);
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t length = lengths[i % std::ssize(lengths)];
    const int64_t index = indices.integer(i);
    if (length == 0 || is_inside(index, length)) continue;
    const bool counts_from_end = -length <= index && index < 0;
    indices.set_integer(i, counts_from_end ? index + length : random.integer(0, length - 1));
  }
}

}  // namespace assay
