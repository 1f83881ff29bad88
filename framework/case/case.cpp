#include "framework/case/case.h"

#include <algorithm>
#include <array>

#include "framework/case/values_in_file.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::array<std::string_view, 21> fill_names = {
    "uniform", "exact",    "positive",    "negative", "near_one", "signs",    "wide",
    "sweep",   "extremes", "maximum",     "special",  "masked",   "ties",     "halves",
    "offset",  "tiny",     "every_value", "trend",    "outliers", "dominant", "sparse"};
static_assert(fill_names.size() == static_cast<size_t>(Fill::sparse) + 1);

}  // namespace

double tensor_bytes(const Signature& signature) {
  size_t bytes = 0;
  for (const TensorType& input : signature.inputs) bytes += input.byte_size();
  for (const TensorType& output : signature.outputs) bytes += output.byte_size();
  return static_cast<double>(bytes);
}

const Input& input_schema(const Op& op, size_t index) {
  return op.inputs[std::min(index, op.inputs.size() - 1)];
}

std::string input_name(const Op& op, size_t index) {
  const Input& input = input_schema(op, index);
  if (!input.repeats) return input.name;
  const size_t repetition = index + 1 - op.inputs.size();
  return fmt::format("{}[{}]", input.name, repetition);
}

bool has_constants(const Op& op) { return std::ranges::any_of(op.inputs, &Input::constant); }

DType case_dtype(const Case& test_case) {
  const Signature& signature = test_case.signature;
  return test_case.op->case_dtype ? test_case.op->case_dtype(signature) : signature.inputs[0].dtype;
}

bool has_other_dtype(const Case& test_case, size_t input) {
  const DType dtype = test_case.signature.inputs[input].dtype;
  return input_schema(*test_case.op, input).other_dtypes.contains(dtype);
}

Cost case_cost(const Case& test_case) {
  const Signature& signature = test_case.signature;
  if (test_case.op->cost) return test_case.op->cost(signature);
  return {.flops = static_cast<double>(signature.outputs[0].size()),
          .bytes = tensor_bytes(signature)};
}

bool needs_fill(const Case& test_case) {
  for (size_t i = 0; i < test_case.values.size(); ++i) {
    const bool is_left_out =
        input_schema(*test_case.op, i).optional && test_case.signature.inputs[i].shape == Shape{0};
    if (!is_given(test_case.values[i]) && !is_left_out) return true;
  }
  return false;
}

bool has_given_values(const Case& test_case) {
  return std::ranges::any_of(test_case.values, is_given);
}

bool names_axes(const Param& param) {
  return param.name == "axis" || param.name == "axes" || param.name == "perm";
}

std::string_view name_of(Fill fill) { return fill_names[static_cast<size_t>(fill)]; }

Fill parse_fill(std::string_view name) {
  const auto* found = std::ranges::find(fill_names, lower_case(name));
  if (found == fill_names.end()) {
    refuse_unknown("fill", name, std::vector<std::string>(fill_names.begin(), fill_names.end()));
  }
  return static_cast<Fill>(found - fill_names.begin());
}

}  // namespace assay
