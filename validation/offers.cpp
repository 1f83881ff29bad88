#include "validation/offers.h"

#include <algorithm>

#include "framework/backend/decoy.h"
#include "validation/contract.h"

namespace assay {
namespace {

bool has_named_format(const Case& test_case, const KernelInfo& kernel) {
  const std::vector<TensorType>& inputs = test_case.signature.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_named = named_formats(kernel).contains(inputs[i].dtype);
    if (is_named && has_other_dtype(test_case, i)) return true;
  }
  return false;
}

bool names_any_float(const KernelInfo& kernel) {
  return !(possible_dtypes(kernel) & float_dtypes).empty();
}

bool has_only_core_dtypes(const Signature& signature) {
  const auto is_known = [](const TensorType& type) { return core_dtypes.contains(type.dtype); };
  return std::ranges::all_of(signature.inputs, is_known) &&
         std::ranges::all_of(signature.outputs, is_known);
}

}  // namespace

bool lacks_usual_weight(const Case& test_case) {
  const std::vector<Input>& schema = test_case.op->inputs;
  const size_t given = test_case.signature.inputs.size();
  return given < schema.size() && schema[given].is_usual_weight;
}

bool has_unusual_dtypes(const Case& test_case) {
  const DType own = case_dtype(test_case);
  const std::vector<TensorType>& inputs = test_case.signature.inputs;
  for (size_t i = 0; i < inputs.size() && is_float(own); ++i) {
    const DTypeSet others = input_schema(*test_case.op, i).other_dtypes;
    // Such an input, as the codes of matmul_nbits, is never a float.
    if (!others.empty() && (others & float_dtypes).empty()) return false;
    if (inputs[i].dtype != own && has_other_dtype(test_case, i)) return true;
  }
  return !has_only_core_dtypes(test_case.signature);
}

bool is_offered(const Case& test_case, const KernelInfo& kernel) {
  // A plugin cannot be asked to decline a number that its header gave no meaning.
  if (kernel.abi_version == 1 && !has_only_core_dtypes(test_case.signature)) return false;
  if (lacks_usual_weight(test_case) && (kernel.traits & ASSAY_WITHOUT_WEIGHT) == 0) return false;
  if (possible_dtypes(kernel).contains(case_dtype(test_case))) return true;
  return !names_any_float(kernel) && has_named_format(test_case, kernel);
}

DTypeSet case_dtypes(const KernelInfo& kernel, const Op& op) {
  const bool names_a_format = std::ranges::any_of(op.inputs, [&](const Input& input) {
    return !(named_formats(kernel) & input.other_dtypes).empty();
  });
  if (names_a_format && !names_any_float(kernel)) return possible_dtypes(kernel) + float_dtypes;
  return possible_dtypes(kernel);
}

}  // namespace assay
