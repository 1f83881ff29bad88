#include "validation/contract.h"

#include <fmt/core.h>

#include <algorithm>

#include "framework/contract/contract_parser.h"
#include "framework/contract/vocabulary.h"

namespace assay {
namespace {

// The range of f32 with the precision of f16.
constexpr FloatFormat tf32 = dtype_table::format_of({.exponent_bits = 8, .mantissa_bits = 10});

bool holds_all_of(const FloatFormat& format, const FloatFormat& other) {
  return format.unit <= other.unit && format.min_normal <= other.min_normal &&
         format.max >= other.max;
}

// With the errors of both.
FloatFormat lesser(const FloatFormat& one, const FloatFormat& other) {
  return {.precision = std::min(one.precision, other.precision),
          .unit = std::max(one.unit, other.unit),
          .min_normal = std::max(one.min_normal, other.min_normal),
          .max = std::min(one.max, other.max)};
}

// A kernel of f32 and f16 that says accumulator=f16 means its f16 cases. One that takes no f16, or
// that cuts its operands to it, can only mean the others.
FloatFormat accumulator_of(const Contract& contract, DType dtype) {
  if (contract.narrow_accumulator || contract.chooses("accumulator", name_of(dtype))) {
    return float_format(dtype);
  }
  FloatFormat format = float_format(DType::f32);
  for (const DType narrow : {DType::f16, DType::bf16}) {
    const bool means_others =
        !contract.dtypes.contains(narrow) || contract.chooses("operands", name_of(narrow));
    if (means_others && contract.chooses("accumulator", name_of(narrow))) {
      format = lesser(format, float_format(narrow));
    }
  }
  return format;
}

Shortcuts shortcuts_of(const Contract& contract, const Op& op, DType dtype) {
  Shortcuts shortcuts{.any = true};
  for (const Function function : op.contract_words.functions) {
    shortcuts.function_ulps[static_cast<size_t>(function)] =
        static_cast<float>(std::min(contract.limit(function_key(function)), 0x1p100));
  }
  if (!is_float(dtype)) return shortcuts;

  shortcuts.rounded_dtype = dtype;
  for (const RoundingPoint point : op.contract_words.rounding_points) {
    // Every bound has the roundings to f32 already.
    shortcuts.rounding_points[static_cast<size_t>(point)] =
        dtype != DType::f32 && contract.chooses("rounds", name_of(point));
  }
  for (const FloatFormat& format : operand_formats(contract, dtype)) {
    shortcuts.operands = lesser(shortcuts.operands.value_or(format), format);
  }
  if (contract.chooses("algorithm", "winograd2")) shortcuts.winograd_side = 2;
  if (contract.chooses("algorithm", "winograd4")) shortcuts.winograd_side = 4;
  return shortcuts;
}

}  // namespace

Contract contract_of(const KernelInfo& kernel) {
  Contract contract = parse_stored_contract(kernel.contract);
  contract.finite_only = (kernel.traits & ASSAY_FINITE_ONLY) != 0;
  contract.narrow_accumulator = (kernel.traits & ASSAY_NARROW_ACCUMULATOR) != 0;
  contract.symmetric_weights = (kernel.traits & ASSAY_SYMMETRIC_WEIGHTS) != 0;
  contract.slack = kernel.slack;
  contract.dtypes = possible_dtypes(kernel);
  return contract;
}

Arithmetic arithmetic_under(const Contract& contract, const Case& test_case) {
  Arithmetic arithmetic{.exact_sums = contract.slack <= 1, .slack = contract.slack};
  const DType dtype = case_dtype(test_case);
  if (is_float(dtype)) arithmetic.format = accumulator_of(contract, dtype);
  if (!contract.limits.empty() || !contract.choices.empty()) {
    arithmetic.shortcuts = shortcuts_of(contract, *test_case.op, dtype);
  }
  return arithmetic;
}

std::vector<FloatFormat> operand_formats(const Contract& contract, DType dtype) {
  std::vector<FloatFormat> formats;
  if (contract.choices.empty() || !is_float(dtype)) return formats;
  const std::pair<std::string_view, FloatFormat> named[] = {
      {"tf32", tf32}, {"f16", float_format(DType::f16)}, {"bf16", float_format(DType::bf16)}};
  for (const auto& [name, format] : named) {
    const bool changes_values = !holds_all_of(format, float_format(dtype));
    if (changes_values && contract.chooses("operands", name)) formats.push_back(format);
  }
  return formats;
}

DTypeSet possible_dtypes(const KernelInfo& kernel) {
  return kernel.dtypes == 0 ? all_dtypes : DTypeSet::from_mask(kernel.dtypes);
}

std::vector<std::string> allowances(const KernelInfo& kernel) {
  std::vector<std::string> listed = words_of(parse_stored_contract(kernel.contract));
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
