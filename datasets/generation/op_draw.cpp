#include "datasets/generation/op_draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/generation/learnt_draw.h"
#include "framework/support/text.h"

namespace assay {
namespace {

void draw_unary(Draw& draw) {
  draw.outline.inputs = {draw.shape()};
  draw.outline.may_requantize = true;
}

void draw_binary(Draw& draw) {
  const Shape whole = draw.shape();
  if (draw.one_in("by a constant", 6)) {
    draw.outline.inputs = {whole, Shape(draw.between("rank of the constant", 0, 1), 1)};
  } else {
    draw.outline.inputs = draw.broadcasting(whole, /*operands=*/2);
  }
  draw.outline.may_requantize = true;
}

void draw_reduction(Draw& draw) {
  const Shape x = draw.shape(/*least_rank=*/1);
  draw.outline.inputs = {x};
  const int64_t rank = std::ssize(x);
  enum Axes : uint8_t { last, one, all, neighbours, any };
  const int64_t kind =
      draw.one_of("axes", {last, last, last, one, one, one, all, neighbours, neighbours, any, any});
  int64_t first = kind == last ? rank - 1 : 0;
  if (kind == one || kind == neighbours) first = draw.between("first axis", 0, rank - 1);
  int64_t end = kind == one ? first + 1 : rank;
  if (kind == neighbours) end = draw.between("end of axes", std::min(first + 2, rank), rank);
  std::vector<int64_t> axes;
  for (int64_t axis = first; axis < end; ++axis) {
    if (kind != any || draw.one_in(fmt::format("reduces {}", axis), 2)) axes.push_back(axis);
  }
  draw.set("axes", axes);
}

// What the op's own lines give a parameter.
std::vector<std::string> values_in_lines(const Op& op, const Param& param) {
  std::vector<std::string> lines{op.example, op.hints.usual_params};
  lines.insert(lines.end(), op.hints.other_params.begin(), op.hints.other_params.end());
  lines.insert(lines.end(), op.benchmarks.begin(), op.benchmarks.end());
  const std::string start = param.name + "=";
  std::vector<std::string> values;
  for (const std::string& line : lines) {
    for (const std::string_view word : split(line, ' ')) {
      if (word.starts_with(start)) values.emplace_back(word.substr(start.size()));
    }
  }
  return values;
}

// Others of the same sign, since a sign may mean what the schema does not say.
void add_nearby_reals(std::vector<std::string>& values) {
  for (const std::string& text : std::vector(values)) {
    if (text.empty() || text.find_first_of(",{") != std::string::npos) continue;
    const double known = parse_real(text);
    if (!std::isfinite(known) || known == 0) continue;
    for (const double other : {known / 2, known * 3, known * 1.05, std::copysign(1, known)}) {
      values.push_back(fmt::format("{:.3g}", other));
    }
  }
}

// The default is first, and the most likely.
std::vector<std::string> values_for(const Op& op, const Param& param) {
  std::vector<std::string> values;
  if (param.fallback) values.push_back(*param.fallback);
  if (param.kind == Param::Kind::word) {
    values.insert(values.end(), param.words.begin(), param.words.end());
  } else if (param.kind == Param::Kind::flag) {
    values.insert(values.end(),
                  {param.fallback.value_or("false"), "true", "false", "true", "false"});
  } else {
    const std::vector<std::string> known = values_in_lines(op, param);
    values.insert(values.end(), known.begin(), known.end());
    if (values.empty()) return values;
    if (param.kind == Param::Kind::real) add_nearby_reals(values);
    values.insert(values.end(), values.size() / 3, std::string(values.front()));
  }
  return values;
}

}  // namespace

OpDraw::OpDraw(const Op& op, const Catalogue& catalogue) : op_(op), shapes_(op.draw) {
  for (const Param& param : op.params) param_values_[param.name] = values_for(op, param);
  if (shapes_) return;
  if (op.family == "unary") shapes_ = draw_unary;
  if (op.family == "binary") shapes_ = draw_binary;
  if (op.family == "reduction") shapes_ = draw_reduction;
  is_learnt_ = !shapes_;
  if (is_learnt_) shapes_ = learn_draw(op, catalogue);
}

void OpDraw::operator()(Draw& draw) const {
  shapes_(draw);
  Outline& outline = draw.outline;
  // Such an oracle most likely works an element at a time.
  if (is_learnt_) outline.oracle_effort = 2;
  for (const Param& param : op_.params) {
    const std::vector<std::string>& values = param_values_.at(param.name);
    if (!outline.params.contains(param.name) && !values.empty())
      draw.set_one_of(param.name, values);
  }
  while (!outline.inputs.empty() && outline.inputs.size() <= op_.inputs.size()) {
    const Input& last = op_.inputs[outline.inputs.size() - 1];
    if (!last.optional || !draw.one_in("without " + last.name, 3)) break;
    outline.inputs.pop_back();
  }
}

}  // namespace assay
