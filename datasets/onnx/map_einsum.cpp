// Einsum on two operands, as a batch of matrix products.
#include <algorithm>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

// A letter for each axis. Those of an ellipsis are digits, which count from its end.
using Labels = std::string;

constexpr std::string_view ellipsis = "...";
constexpr std::string_view ellipsis_labels = "76543210";

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels expanded(std::string_view term, size_t rank) {
  Labels labels(term);
  const size_t dots = labels.find(ellipsis);
  const size_t hidden = rank + ellipsis.size() - labels.size();
  if (dots != Labels::npos && hidden <= ellipsis_labels.size()) {
    labels.replace(dots, ellipsis.size(), ellipsis_labels.substr(ellipsis_labels.size() - hidden));
  }
  if (labels.size() != rank || has(labels, '.')) decline("its equation does not fit its inputs");
  for (const char label : labels) {
    if (std::ranges::count(labels, label) > 1) decline("a diagonal has no counterpart");
  }
  return labels;
}

struct Equation {
  Labels a, b, y;
};

Equation equation_of(Step& step) {
  const Attribute* attribute = step.attribute("equation");
  std::string text = attribute && !attribute->words.empty() ? attribute->words[0] : "";
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<std::string_view> terms = split(std::string_view(text).substr(0, arrow), ',');
  if (terms.size() != 2 || step.inputs.size() != 2 || arrow == std::string::npos) {
    decline("only two operands with a stated result have a counterpart");
  }
  Equation equation{expanded(terms[0], step.rank(0)), expanded(terms[1], step.rank(1))};
  const std::string result = text.substr(arrow + 2);
  size_t rank = result.size();
  if (result.find(ellipsis) != std::string::npos) {
    const auto is_used = [&](char label) { return has(equation.a + equation.b, label); };
    rank += std::ranges::count_if(ellipsis_labels, is_used) - ellipsis.size();
  }
  equation.y = expanded(result, rank);
  return equation;
}

// The labels by the part that they play in the product.
struct Parts {
  Labels batch, rows, columns, depth;
};

Parts parts_of(const Equation& equation) {
  Parts parts;
  for (const char label : equation.y) {
    const bool is_in_a = has(equation.a, label);
    const bool is_in_b = has(equation.b, label);
    if (!is_in_a && !is_in_b) decline("its result has a label that no operand has");
    if (is_in_a && is_in_b) parts.batch += label;
    if (!is_in_b) parts.rows += label;
    if (!is_in_a) parts.columns += label;
  }
  for (const char label : equation.a + equation.b) {
    if (has(equation.y + parts.depth, label)) continue;
    if (!has(equation.a, label) || !has(equation.b, label)) {
      decline("a sum over one operand has no counterpart");
    }
    parts.depth += label;
  }
  return parts;
}

Integers places(const Labels& wanted, const Labels& within) {
  Integers order;
  for (const char label : wanted) order.push_back(static_cast<int64_t>(within.find(label)));
  return order;
}

Shape sizes_of(const Labels& wanted, const Operand& x, const Labels& labels) {
  Shape sizes;
  for (const int64_t axis : places(wanted, labels)) sizes.push_back(x.type.shape[axis]);
  return sizes;
}

Operand as_matrices(const Operand& x, const Labels& labels, const Labels& batch, const Labels& rows,
                    const Labels& columns) {
  Shape shape = sizes_of(batch, x, labels);
  shape.push_back(element_count(sizes_of(rows, x, labels)));
  shape.push_back(element_count(sizes_of(columns, x, labels)));
  return x.permuted(places(batch + rows + columns, labels)).reshaped(shape);
}

Layers einsum(Step& step) {
  const Equation equation = equation_of(step);
  const Parts parts = parts_of(equation);
  const Operand a = operand(step, 0);
  const Operand b = operand(step, 1);
  if (sizes_of(parts.depth, a, equation.a) != sizes_of(parts.depth, b, equation.b)) {
    decline("its operands differ in an axis that is summed");
  }
  Chain chain(step);
  const Operand product = chain.add(numpy_product(
      as_matrices(a, equation.a, parts.batch, parts.rows, parts.depth),
      as_matrices(b, equation.b, parts.batch, parts.depth, parts.columns), step.input(1).constant));
  Shape shape(product.type.shape.begin(), product.type.shape.end() - 2);
  for (const int64_t size : sizes_of(parts.rows, a, equation.a)) shape.push_back(size);
  for (const int64_t size : sizes_of(parts.columns, b, equation.b)) shape.push_back(size);
  const Integers order = places(equation.y, parts.batch + parts.rows + parts.columns);
  if (std::ranges::is_sorted(order)) return chain.finish(shape);
  chain.add({"transpose", {product.reshaped(shape)}, "perm=" + list_text(order)});
  return chain.finish();
}

}  // namespace

void add_einsum_mapping(Mappings& mappings) { mappings["Einsum"] = einsum; }

}  // namespace assay::onnx
