#include "validation/contract.h"

#include <fmt/core.h>

#include <cmath>

namespace assay {
namespace {

// An op without constants, such as matmul, has its weights second.
bool is_signed_weight(const Case& test_case, size_t input) {
  const Op& op = *test_case.op;
  const bool is_weight = has_constants(op) ? input_schema(op, input).constant : input == 1;
  return is_weight && integer_range(test_case.signature.inputs[input].dtype).min == -128;
}

// Calls `found(index, replacement)` for each value that the kernel is never given.
template <typename Found>
void for_each_withheld(const Case& test_case, size_t input, const Tensor& tensor,
                       const Contract& contract, Found found) {
  const bool finite = contract.finite_only && is_float(tensor.dtype());
  const bool symmetric = contract.symmetric_weights && is_signed_weight(test_case, input);
  if (!finite && !symmetric) return;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.stored(i);
    if (finite && !std::isfinite(value)) found(i, value < 0 ? -64 : 0.5);
    if (symmetric && value == -128) found(i, -127);
  }
}

}  // namespace

Contract contract_of(const KernelInfo& kernel) {
  return {.finite_only = (kernel.traits & ASSAY_FINITE_ONLY) != 0,
          .narrow_accumulator = (kernel.traits & ASSAY_NARROW_ACCUMULATOR) != 0,
          .symmetric_weights = (kernel.traits & ASSAY_SYMMETRIC_WEIGHTS) != 0,
          .slack = kernel.slack};
}

Arithmetic arithmetic_under(const Contract& contract, const Case& test_case) {
  Arithmetic arithmetic{.exact_sums = contract.slack <= 1, .slack = contract.slack};
  const DType dtype = case_dtype(test_case);
  if (contract.narrow_accumulator && is_float(dtype)) arithmetic.format = float_format(dtype);
  return arithmetic;
}

std::string reason_to_withhold(const Case& test_case, const Contract& contract) {
  std::string reason;
  for (size_t input = 0; input < test_case.values.size(); ++input) {
    const Tensor* given = test_case.values[input].tensor.get();
    if (given == nullptr) continue;
    for_each_withheld(test_case, input, *given, contract, [&](int64_t index, double) {
      reason = fmt::format("input {} holds {}, which the kernel declares it is never given",
                           input_name(*test_case.op, input), given->stored(index));
    });
  }
  return reason;
}

void withhold_values(const Case& test_case, const Contract& contract, std::vector<Tensor>& inputs) {
  for (size_t input = 0; input < inputs.size(); ++input) {
    Tensor& tensor = inputs[input];
    for_each_withheld(test_case, input, tensor, contract,
                      [&](int64_t index, double other) { tensor.set_stored(index, other); });
  }
}

DTypeSet possible_dtypes(const KernelInfo& kernel) {
  return kernel.dtypes == 0 ? all_dtypes : DTypeSet::from_mask(kernel.dtypes);
}

std::vector<std::string> allowances(const KernelInfo& kernel) {
  std::vector<std::string> listed;
  if (kernel.slack != 1) listed.push_back(fmt::format("slack={}", kernel.slack));
  if (kernel.overread_bytes != 0) {
    listed.push_back(fmt::format("overread_bytes={}", kernel.overread_bytes));
  }
  if (kernel.alignment != 0) listed.push_back(fmt::format("alignment={}", kernel.alignment));
  if (kernel.traits & ASSAY_FINITE_ONLY) listed.emplace_back("finite_only");
  if (kernel.traits & ASSAY_NARROW_ACCUMULATOR) listed.emplace_back("narrow_accumulator");
  if (kernel.traits & ASSAY_NONDETERMINISTIC) listed.emplace_back("nondeterministic");
  if (kernel.traits & ASSAY_SYMMETRIC_WEIGHTS) listed.emplace_back("symmetric_weights");
  if (kernel.own_layout) listed.emplace_back("own_layout");
  return listed;
}

}  // namespace assay
