#include "report/op_reference.h"

#include "framework/case/case.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

uint32_t mask_of(DTypeSet dtypes) {
  uint32_t mask = 0;
  for (int i = 0; i < dtype_count; ++i)
    mask |= dtypes.contains(static_cast<DType>(i)) ? 1U << i : 0;
  return mask;
}

std::string signature_text(const Op& op) {
  std::vector<std::string> inputs;
  for (const Input& input : op.inputs) {
    const std::string name =
        (input.constant ? "constant " : "") + input.name + (input.repeats ? "..." : "");
    inputs.push_back(input.optional ? "[" + name + "]" : name);
  }
  std::vector<std::string> outputs;
  for (const Output& output : op.outputs) outputs.push_back(output.name);
  return fmt::format("{}({}) -> {}", op.name, join(inputs, ", "), join(outputs, ", "));
}

std::string kind_text(const Param& param) {
  if (param.kind == Param::Kind::word) return join(param.words, ", ");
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
  return join(names, " ");
}

std::string coverage_text(const Op& op, const Backend& backend) {
  uint32_t mask = 0;
  for (const KernelInfo& kernel : backend.kernels) {
    if (kernel.op != op.name) continue;
    if (kernel.dtypes == 0) return dtypes_text(0);
    mask |= kernel.dtypes;
  }
  return mask == 0 ? "none" : dtypes_text(mask);
}

}  // namespace

std::string dtypes_text(uint32_t mask) {
  if (mask == 0) return "decided case by case";
  std::vector<std::string> names;
  for (int i = 0; i < dtype_count; ++i) {
    if (mask >> i & 1) names.emplace_back(name_of(static_cast<DType>(i)));
  }
  return names.size() == dtype_count ? "all" : join(names, " ");
}

std::string op_description(const Op& op, const std::vector<Backend>& backends) {
  std::string text = fmt::format("{}\n  {}\n", signature_text(op), op.summary);
  for (const Param& param : op.params) {
    text += fmt::format("  {}= {} ({}){}{}\n", param.name, kind_text(param), default_text(param),
                        param.summary.empty() ? "" : ": ", param.summary);
  }
  text += fmt::format("  example: {}\n  fills: {}\n  dtypes: {}\n", op.example, fills_text(op),
                      dtypes_text(mask_of(op.dtypes)));
  for (const Backend& backend : backends) {
    text += fmt::format("  on {}: {}\n", one_line(backend.name), coverage_text(op, backend));
  }
  return text;
}

std::string op_reference_page(const std::vector<const Op*>& ops) {
  std::string page =
      "# Ops\n\n"
      "<!-- Generated from the schemas in reference/: assay list ops --markdown > docs/ops.md "
      "-->\n\n"
      "Where this page and [the edge rules](edge-rules.md) are silent, an op means what ONNX's op "
      "of\n"
      "that name means. The dtypes are those that `neon` and `opencl` both cover; an oracle takes "
      "any\n"
      "that makes sense.\n";
  for (const Op* op : ops) {
    page += fmt::format("\n## {}\n\n`{}`\n\n{}\n\nDtypes: {}. Fills: {}.\n", op->name,
                        signature_text(*op), markdown_text(op->summary),
                        dtypes_text(mask_of(op->dtypes)), fills_text(*op));
    if (!op->params.empty())
      page += "\n| Parameter | Takes | Default | Meaning |\n|---|---|---|---|\n";
    for (const Param& param : op->params) {
      page += fmt::format("| `{}` | {} | {} | {} |\n", param.name, kind_text(param),
                          default_text(param), markdown_text(param.summary));
    }
    page += fmt::format("\n```\n{}\n```\n", op->example);
  }
  return page;
}

}  // namespace assay
