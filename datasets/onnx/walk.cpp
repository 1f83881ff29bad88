#include "datasets/onnx/walk.h"

#include <algorithm>
#include <set>
#include <utility>

#include "datasets/onnx/folding.h"
#include "datasets/onnx/inference.h"
#include "datasets/onnx/work.h"

namespace assay::onnx {
namespace {

constexpr int deepest_nesting = 64;
constexpr size_t most_nodes = 1'000'000;

// The names in a graph or a function's body. A branch also sees those round it.
struct Scope {
  const Graph& graph;
  const DataSizes& sizes;
  const Scope* outer = nullptr;
  int depth = 0;
  std::vector<Attribute> arguments = {};
  // Empty for an optional input of a function that the caller left out.
  std::map<std::string, std::optional<Traced>> values = {{"", std::nullopt}};

  const std::optional<Traced>& at(const std::string& name) const {
    if (values.contains(name)) return values.at(name);
    if (!outer) refuse("is damaged: '{}' is used before it is defined", name);
    return outer->at(name);
  }

  std::optional<Shape> shape_of(const std::string& name) const {
    if (!values.contains(name)) return outer ? outer->shape_of(name) : std::nullopt;
    return values.at(name) ? values.at(name)->value.shape : std::nullopt;
  }
};

// As in most backend tests. No other node depends on it.
bool is_lone_node(const Scope& scope) { return scope.depth == 0 && scope.graph.nodes.size() == 1; }

bool is_plausible(const Shape& shape) {
  double extent = 1;
  for (const int64_t size : shape) {
    if (size < 0) return false;
    extent *= std::max(1.0, static_cast<double>(size));
  }
  return extent <= 0x1p56;
}

bool follows_from_constants(const Step& step) {
  const std::string& op = step.node.op;
  if (op.starts_with("Random") || op == "Bernoulli" || op == "Multinomial") return false;
  if (op == "CastLike") return step.has_input(0) && step.input(0).constant;
  // A subgraph may use any value round it.
  if (has_subgraph(step.node)) return false;
  const auto varies = [](const std::optional<Value>& input) { return input && !input->constant; };
  return std::ranges::none_of(step.inputs, varies);
}

std::string name_of(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

// Whether a size in the node's outputs arises within it, and assay has no rule for that.
bool is_opaque(const Step& step) {
  const auto is_unknown = [](const std::optional<Value>& input) { return input && !input->shape; };
  if (std::ranges::any_of(step.inputs, is_unknown)) return false;
  return has_subgraph(step.node) || !step.node.domain.empty();
}

bool awaits_shape(const Node& node, const Scope& scope) {
  if (is_one_of(node.op, {"Shape", "Size"})) return true;
  bool awaits = false;
  for (const std::string& name : node.inputs) {
    const std::optional<Traced>& input = scope.at(name);
    if (!input || input->value.constant) continue;
    if (!input->awaits_shape) return false;
    awaits = true;
  }
  return awaits;
}

// The branch that an If takes, if that is known.
std::shared_ptr<const Graph> taken_branch(Step step) {
  if (step.node.op != "If" || !step.has_input(0) || !step.input(0).constant) return nullptr;
  const std::shared_ptr<const Tensor>& condition = step.input(0).elements;
  if (!condition || condition->size() != 1) return nullptr;
  const Attribute* branch = step.attribute(condition->real(0) != 0 ? "then_branch" : "else_branch");
  return branch ? branch->graph : nullptr;
}

class Walker {
 public:
  Walker(const Model& model, SizeBook& sizes, const Mapper& mapper)
      : model_(model), sizes_(sizes), mapper_(mapper) {}

  std::vector<Traced> run(Scope& scope) {
    if (scope.depth > deepest_nesting) refuse("nests past the limit of {} levels", deepest_nesting);
    for (const auto& [name, value] : scope.graph.initializers) scope.values[name] = {value};
    std::set<std::string> used(scope.graph.outputs.begin(), scope.graph.outputs.end());
    for (const Node& node : scope.graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
    for (const Node& node : scope.graph.nodes) {
      if (++nodes_ > most_nodes) refuse("is past the limit of {} nodes", most_nodes);
      std::vector<Traced> outputs = enter(node, scope, used);
      outputs.resize(node.outputs.size());
      for (size_t index = 0; index < outputs.size(); ++index) {
        if (!outputs[index].awaits_shape)
          scope.sizes.settle(node.outputs[index], outputs[index].value);
        if (!node.outputs[index].empty()) scope.values[node.outputs[index]] = outputs[index];
      }
    }
    std::vector<Traced> outputs;
    for (const std::string& name : scope.graph.outputs) {
      outputs.push_back(scope.at(name).value_or(Traced{}));
    }
    return outputs;
  }

  std::vector<Visit> take_visits() { return std::move(visits_); }

 private:
  Step step_of(const Node& node, const Scope& scope) const {
    if (!model_.opsets.contains(node.domain)) {
      refuse("is damaged: it names no opset for {}", qualified_name(node.domain, node.op));
    }
    Step step{node, model_.opsets.at(node.domain)};
    for (const std::string& name : node.inputs) {
      const std::optional<Traced>& input = scope.at(name);
      step.inputs.push_back(input ? std::optional(input->value) : std::nullopt);
    }
    step.node.attributes.clear();
    for (const Attribute& attribute : node.attributes) {
      const auto argument =
          std::ranges::find(scope.arguments, attribute.reference, &Attribute::name);
      if (attribute.reference.empty()) {
        step.node.attributes.push_back(attribute);
      } else if (argument != scope.arguments.end()) {
        step.node.attributes.emplace_back(*argument).name = attribute.name;
      }
    }
    return step;
  }

  std::vector<Traced> enter(const Node& node, const Scope& scope,
                            const std::set<std::string>& used) {
    const Step step = step_of(node, scope);
    const auto function = model_.functions.find(qualified_name(node.domain, node.op));
    if (function != model_.functions.end()) return call(function->second, step, scope);
    if (const std::shared_ptr<const Graph> branch = taken_branch(step)) {
      Scope inner{*branch, scope.sizes, &scope, scope.depth + 1, scope.arguments};
      return run(inner);
    }

    Visit& visit = visits_.emplace_back();
    visit.op = qualified_name(node.domain, node.op);
    visit.name = name_of(node);
    const std::vector<Value> values = outputs_of(step, scope, visit);
    if (visit.works && visit.layers.empty()) visit.work = unmapped_work(step, values);
    std::erase_if(visit.uncovered,
                  [&](size_t output) { return !used.contains(node.outputs[output]); });
    std::vector<Traced> outputs;
    for (const Value& value : values) {
      outputs.push_back({value, visits_.size() - 1, outputs.size(),
                         !value.constant && awaits_shape(node, scope)});
    }
    if (is_view(step) && step.has_input(0) && !outputs.empty()) {
      outputs[0] = *scope.at(node.inputs[0]);
      outputs[0].value = values[0];
    }
    return outputs;
  }

  std::vector<Traced> call(const Function& function, const Step& step, const Scope& scope) {
    const DataSizes sizes(function.body, scope.sizes.prefix() + name_of(step.node) + "/", sizes_);
    Scope inner{function.body, sizes, nullptr, scope.depth + 1, step.node.attributes};
    inner.arguments.insert(inner.arguments.end(), function.defaults.begin(),
                           function.defaults.end());
    const std::vector<std::string>& given = step.node.inputs;
    for (size_t index = 0; index < function.body.inputs.size(); ++index) {
      const std::string& name = function.body.inputs[index].name;
      inner.values[name] = scope.at(index < given.size() ? given[index] : "");
      std::optional<Traced>& input = inner.values[name];
      if (input && !input->awaits_shape) sizes.settle(name, input->value);
    }
    return run(inner);
  }

  // What the file declares, or else what --dim gives for a size that depends on the data.
  Value uninferred_output(const Step& step, size_t index, const Scope& scope,
                          Element element) const {
    const auto found = scope.graph.declared.find(step.node.outputs[index]);
    const Declaration declared =
        found == scope.graph.declared.end() ? Declaration{.element = element} : found->second;
    if (auto shape = declared_shape(declared, sizes_.given))
      return {declared.element, std::move(shape)};
    const std::vector<Value> selected = scope.sizes.selection_outputs(
        step, [&](const std::string& tensor) { return scope.shape_of(tensor); });
    if (index < selected.size()) return selected[index];
    if (!is_opaque(step)) return {declared.element};
    return {declared.element, scope.sizes.declared_shape(declared)};
  }

  // Shapes come from the node's cases, else from inference, else from what the file declares.
  std::vector<Value> shapes_of(const Step& step, const Scope& scope, Visit& visit) const {
    try {
      visit.layers = mapper_.map(step);
    } catch (const NotMappable& cause) {
      visit.reason = cause.what();
    }
    std::vector<Value> outputs(step.node.outputs.size());
    for (const Mapped& mapped : visit.layers) {
      for (size_t result = 0; result < mapped.layer.results.size(); ++result) {
        const size_t output = mapped.layer.results[result].output;
        if (output < outputs.size()) outputs[output] = mapped.onnx_output(result);
      }
    }
    std::optional<std::vector<Value>> inferred;
    for (size_t index = 0; index < outputs.size(); ++index) {
      Value& output = outputs[index];
      if (output.shape || !step.has_output(index)) continue;
      visit.uncovered.push_back(index);
      if (is_lone_node(scope) && step.has_input(0) && step.input(0).elements) continue;
      if (!inferred) inferred = infer_outputs(step);
      if (index < inferred->size()) output = (*inferred)[index];
      if (!output.shape) output = uninferred_output(step, index, scope, output.element);
      if (output.shape && !is_plausible(*output.shape)) output.shape.reset();
    }
    return outputs;
  }

  std::vector<Value> outputs_of(const Step& step, const Scope& scope, Visit& visit) const {
    const auto idle = [&](std::string reason) {
      visit = {.op = visit.op, .name = visit.name, .works = false, .reason = std::move(reason)};
    };
    if (const std::optional<Value> literal = literal_output(step)) {
      idle(constant_reason);
      return {*literal};
    }
    std::vector<Value> outputs = shapes_of(step, scope, visit);
    if (is_view(step) && step.has_input(0) && !outputs.empty()) {
      idle("moves no data");
      const Value& input = step.input(0);
      outputs[0].constant = input.constant;
      if (outputs[0].shape && input.shape && outputs[0].element == input.element &&
          element_count(*outputs[0].shape) == element_count(*input.shape)) {
        outputs[0].elements = input.elements;
      }
    } else if (follows_from_constants(step)) {
      // A test may hold all its inputs as initializers.
      if (!is_lone_node(scope)) idle(constant_reason);
      for (Value& output : outputs) output.constant = true;
      fold(step, mapper_, outputs);
      if (step.node.op == "DequantizeLinear" && !outputs.empty()) {
        outputs[0].dequantization = std::make_shared<Step>(step);
      }
    }
    return outputs;
  }

  static constexpr const char* constant_reason = "follows from constants and shapes";

  const Model& model_;
  SizeBook& sizes_;
  const Mapper& mapper_;
  std::vector<Visit> visits_;
  size_t nodes_ = 0;
};

}  // namespace

std::optional<Shape> declared_shape(const Declaration& declaration, const Symbols& symbols) {
  if (!declaration.dimensions) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *declaration.dimensions) {
    if (!dimension.size && !symbols.contains(dimension.symbol)) return std::nullopt;
    shape.push_back(dimension.size ? *dimension.size : symbols.at(dimension.symbol));
  }
  return shape;
}

Walk walk(const Model& model, const std::vector<Value>& inputs, SizeBook& sizes,
          const Mapper& mapper) {
  const DataSizes data_sizes(model.graph, /*prefix=*/"", sizes);
  Scope scope{model.graph, data_sizes};
  for (size_t index = 0; index < inputs.size(); ++index) {
    const std::string& name = model.graph.inputs[index].name;
    if (inputs[index].shape && !is_plausible(*inputs[index].shape)) {
      refuse("input '{}' has the impossible shape {}", name, shape_text(*inputs[index].shape));
    }
    scope.values[name] = {inputs[index]};
    data_sizes.settle(name, scope.values[name]->value);
  }
  Walker walker(model, sizes, mapper);
  std::vector<Traced> outputs = walker.run(scope);
  return {walker.take_visits(), std::move(outputs)};
}

}  // namespace assay::onnx
