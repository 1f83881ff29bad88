#include "report/op_reference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "framework/case/case.h"
#include "framework/contract/vocabulary.h"
#include "report/escape.h"

namespace assay {
namespace {

std::string dtype_names(DTypeSet dtypes) {
  std::vector<std::string_view> names;
  DTypeSet named;
  for (const auto& [name, group] : {std::pair{"core", core_dtypes}, {"blocks", block_dtypes}}) {
    if ((dtypes & group) != group) continue;
    names.emplace_back(name);
    named = named + group;
  }
  for (const DType dtype : dtypes) {
    if (!named.contains(dtype)) names.push_back(name_of(dtype));
  }
  return fmt::to_string(fmt::join(names, " "));
}

std::string input_text(const Input& input) {
  std::string text = input.name;
  if (input.constant) text = "constant " + text;
  if (input.repeats) text += "...";
  return input.optional ? "[" + text + "]" : text;
}

std::string signature_text(const Op& op) {
  std::vector<std::string> inputs;
  for (const Input& input : op.inputs) inputs.push_back(input_text(input));
  std::vector<std::string> outputs;
  for (const Output& output : op.outputs) outputs.push_back(output.name);
  return fmt::format("{}({}) -> {}", op.name, fmt::join(inputs, ", "), fmt::join(outputs, ", "));
}

std::string kind_text(const Param& param) {
  if (param.kind == Param::Kind::word) return fmt::to_string(fmt::join(param.words, ", "));
  if (param.kind == Param::Kind::flag) return "true, false";
  const std::string noun = param.kind == Param::Kind::real ? "number" : "integer";
  if (param.length == Param::any_length) return noun + "s";
  return param.length == 1 ? noun : fmt::format("{} {}s", param.length, noun);
}

std::string default_text(const Param& param) {
  if (!param.fallback) return "required";
  return param.fallback->empty() ? "from the shapes" : *param.fallback;
}

std::string fills_text(const Op& op) {
  std::vector<std::string> names;
  for (const Fill fill : op.fills) names.emplace_back(name_of(fill));
  return fmt::to_string(fmt::join(names, " "));
}

std::string coverage_text(const Op& op, const Backend& backend) {
  uint64_t mask = 0;
  for (const KernelInfo& kernel : backend.kernels) {
    if (kernel.op != op.name) continue;
    if (kernel.dtypes == 0) return dtypes_text(0);
    mask |= kernel.dtypes;
  }
  return mask == 0 ? "none" : dtypes_text(mask);
}

constexpr std::string_view page_opening = R"(# Ops

<!-- Generated from the ops in reference/: assay list ops --markdown > docs/ops.md -->

Where this page and [the edge rules](edge-rules.md) are silent, an op means what ONNX's op of
that name means. Its dtypes are those that a complete backend covers; its oracle takes any that
makes sense. "blocks" stands for [the 13 block formats](dtypes.md), and "core" for all others but
the 8-bit floats and the packed integers. Its [fills](cases.md) are the patterns of values that it
runs under.

An op's bound is how far a correct kernel may be from the true result. To it the checker adds the
output's own rounding and [the freedoms that all ops have](checking.md#values). Arithmetic on
integers is exact.

| In a bound | Is |
|---|---|
| y | the true result |
| u | the unit roundoff of the kernel's arithmetic: 2⁻²⁴, unless it declares a narrow accumulator |
| ulp | a unit in the last place, at most 2u·\|y\|. [Elementary functions](checking.md#elementary-functions) are allowed some. |
| K | the number of terms of a sum |
| E | 6 + 2·min(\|x\|, 128), the relative error of exp(x) in u: 3 ulp, and the rounding of x·log2(e) |
| FLT_MIN | the least normal number of that arithmetic, below which a value may be flushed to 0 |
| a step | the scale of a quantized output |
| a decision | a choice that rounding could tip, where [the oracle goes the kernel's way](checking.md#decisions) |
)";

std::string params_table(const Op& op) {
  if (op.params.empty()) return "";
  std::string table = "\n| Parameter | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const Param& param : op.params) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", param.name, kind_text(param),
                         default_text(param), markdown_text(param.summary));
  }
  return table;
}

std::string op_section(const Op& op) {
  std::string section = fmt::format("\n## {}\n\n`{}`\n\n{}\n", op.name, signature_text(op),
                                    markdown_text(op.summary));
  if (!op.bound.empty()) section += fmt::format("\nBound: {}\n", markdown_text(op.bound));
  section += fmt::format("\nDtypes: {}. Fills: {}.\n", dtype_names(op.dtypes), fills_text(op));
  section += fmt::format("\n[Contract](contracts.md): `{}`\n", vocabulary_text(op));
  return section + params_table(op) + fmt::format("\n```\n{}\n```\n", op.example);
}

}  // namespace

std::string dtypes_text(uint64_t mask) {
  return mask == 0 ? "decided case by case" : dtype_names(DTypeSet::from_mask(mask));
}

std::string op_description(const Op& op, const std::vector<Backend>& backends) {
  std::string text = fmt::format("{}\n  {}\n", signature_text(op), op.summary);
  for (const Param& param : op.params) {
    text += fmt::format("  {}= {} ({}){}{}\n", param.name, kind_text(param), default_text(param),
                        param.summary.empty() ? "" : ": ", param.summary);
  }
  if (!op.bound.empty()) text += fmt::format("  bound: {}\n", op.bound);
  text += fmt::format("  contract: {}\n", vocabulary_text(op));
  text += fmt::format("  example: {}\n  fills: {}\n  dtypes: {}\n", op.example, fills_text(op),
                      dtype_names(op.dtypes));
  for (const Backend& backend : backends) {
    text += fmt::format("  on {}: {}\n", one_line(backend.name), coverage_text(op, backend));
  }
  return text;
}

std::string op_reference_page(const std::vector<const Op*>& ops) {
  std::string page(page_opening);
  for (const Op* op : ops) page += op_section(*op);
  return page;
}

}  // namespace assay
