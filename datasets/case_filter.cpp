#include "datasets/case_filter.h"

#include <re2/re2.h>

#include <algorithm>

#include "datasets/fills.h"
#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

bool is_small(const Case& test_case) {
  constexpr size_t most_input_bytes = 48 << 20;
  // An oracle may keep a whole row, with a bound for each element.
  constexpr int64_t longest_axis = 1 << 20;
  size_t bytes = 0;
  for (const TensorType& input : test_case.signature.inputs) {
    bytes += input.byte_size();
    if (std::ranges::any_of(input.shape, [](int64_t size) { return size > longest_axis; }))
      return false;
  }
  return bytes <= most_input_bytes;
}

bool is_unfitted(const TensorType& output) {
  return is_quantized(output.dtype) && output.quantization.scales.empty();
}

// "out=qasymm8" for "out=qasymm8@0.05,128", with or without backslashes before its signs.
std::string without_output_scales(std::string pattern) {
  static const RE2 fitted_output(R"((out\\?=\w*)\\?@(?:\\?[-+.,]|[0-9e])*)");
  RE2::GlobalReplace(&pattern, fitted_output, R"(\1)");
  return pattern;
}

}  // namespace

Case fitted_if_small(Case test_case) {
  if (is_small(test_case)) fit_outputs(test_case);
  return test_case;
}

CaseFilter::CaseFilter(const std::string& pattern)
    : pattern_(std::make_unique<RE2>(pattern, RE2::Quiet)),
      pattern_without_scales_(std::make_unique<RE2>(without_output_scales(pattern), RE2::Quiet)) {
  if (!pattern_->ok()) refuse("--filter: not a regular expression: {}", pattern_->error());
}

CaseFilter::~CaseFilter() = default;

bool CaseFilter::accepts(const Case& test_case) const {
  if (pattern_->pattern().empty()) return true;
  const Case listed = fitted_if_small(test_case);
  const std::string line = canonical_line(listed);
  if (RE2::PartialMatch(line, *pattern_)) return true;
  return std::ranges::any_of(listed.signature.outputs, is_unfitted) &&
         RE2::PartialMatch(line, *pattern_without_scales_);
}

}  // namespace assay
