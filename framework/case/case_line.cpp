#include "framework/case/case_line.h"

#include <fmt/ranges.h>

#include "framework/case/quoting.h"
#include "framework/case/values_in_file.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr int64_t max_values_spelt_out = 32;

enum class Spelling : uint8_t { canonical, complete };

int64_t count_to_spell(const Tensor& tensor) {
  return is_block(tensor.dtype()) ? std::ssize(tensor.bytes()) : tensor.size();
}

std::string spell_values(const Values& values, Spelling spelling) {
  const bool names_file = spelling == Spelling::complete || !values.tensor;
  if (names_file && !values.file.empty()) return quoted_if_needed(values.file);
  if (spelling == Spelling::complete || count_to_spell(*values.tensor) <= max_values_spelt_out) {
    return values_text(*values.tensor);
  }
  const std::span<const std::byte> bytes = values.tensor->bytes();
  return fmt::format("digest-{:016x}",
                     stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

// `out=` goes by position, so it is spelt for every output up to the last that needs it.
size_t outputs_to_spell(const Case& test_case) {
  const std::vector<TensorType>& outputs = test_case.signature.outputs;
  size_t count = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (test_case.stated[i] || is_quantized(outputs[i].dtype)) count = i + 1;
  }
  return count;
}

std::string spell(const Case& test_case, Spelling spelling) {
  const Op& op = *test_case.op;
  const Signature& signature = test_case.signature;
  std::string line = op.name;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    line += " " + type_text(signature.inputs[i]);
    if (is_given(test_case.values[i])) line += "=" + spell_values(test_case.values[i], spelling);
  }
  for (size_t i = 0; i < op.params.size(); ++i) {
    line += " " + op.params[i].name + "=" + param_text(op.params[i], signature.params.values[i]);
  }
  const size_t spelt_outputs = outputs_to_spell(test_case);
  for (size_t i = 0; i < spelt_outputs; ++i) line += " out=" + element_text(signature.outputs[i]);
  for (const Values& golden : test_case.expect) line += " expect=" + spell_values(golden, spelling);
  if (test_case.within.absolute != 0 || test_case.within.relative != 0) {
    line += fmt::format(" within={},{}", test_case.within.absolute, test_case.within.relative);
  }
  if (test_case.fill) line += fmt::format(" fill={}", name_of(*test_case.fill));
  return line;
}

}  // namespace

std::string param_text(const Param& param, const ParamValue& value) {
  if (param.kind == Param::Kind::word) return value.word;
  std::vector<std::string> parts;
  for (size_t i = 0; i < value.reals.size(); ++i) {
    if (param.kind == Param::Kind::real) {
      parts.push_back(fmt::format("{}", value.reals[i]));
    } else if (param.kind == Param::Kind::flag) {
      parts.emplace_back(value.integers[i] != 0 ? "true" : "false");
    } else {
      parts.push_back(std::to_string(value.integers[i]));
    }
  }
  return fmt::to_string(fmt::join(parts, ","));
}

std::string canonical_line(const Case& test_case) { return spell(test_case, Spelling::canonical); }

bool has_digest(std::string_view line) { return line.find("=digest-") != std::string_view::npos; }

uint64_t case_hash(std::string_view canonical, std::optional<uint64_t> seed) {
  return stable_hash(canonical, seed.value_or(0));
}

std::string test_name(std::string_view prefix, const Case& test_case, uint64_t hash) {
  return as_identifier(
      fmt::format("{}_{}_{:010x}", prefix, name_of(case_dtype(test_case)), hash >> 24));
}

std::string complete_line(const Case& test_case) {
  std::string line = spell(test_case, Spelling::complete);
  if (test_case.seed) line += fmt::format(" seed={}", *test_case.seed);
  if (!test_case.name.empty()) line += " name=" + quoted_if_needed(test_case.name);
  if (test_case.count != 1) line += fmt::format(" count={}", test_case.count);
  return line;
}

}  // namespace assay
