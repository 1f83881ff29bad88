#include "datasets/onnx/data_sizes.h"

#include <assay/schema.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "datasets/onnx/layer.h"

namespace assay::onnx {
namespace {

constexpr int64_t most_elements_named = max_rank;
// Long enough for the windows that may follow. Any other size is guessed as 1, which fits most.
constexpr int64_t guessed_length = 64;

std::string op_of(const Node& node) { return qualified_name(node.domain, node.op); }

// The inputs whose values decide the shapes of a node's outputs.
std::vector<size_t> size_inputs(const Node& node) {
  const std::string op = op_of(node);
  if (op == "Range") return {0, 1, 2};
  if (op == "Slice") return {1, 2};
  if (op == "Resize") return {3};
  if (op == "com.microsoft.GroupQueryAttention") return {6};
  if (is_one_of(op, {"ConstantOfShape", "If"})) return {0};
  if (is_one_of(op, {"Reshape", "Expand", "Tile", "Pad", "TopK", "Split", "OneHot"})) return {1};
  return {};
}

bool is_reshaping(const Node& node) {
  return is_one_of(op_of(node), {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"});
}

// The inputs from which shape arithmetic gives a node's values. A Gather or a reduction has none:
// its input is data, of any length.
std::span<const std::string> arithmetic_inputs(const Node& node) {
  if (is_reshaping(node)) return std::span(node.inputs).first(node.inputs.empty() ? 0 : 1);
  const bool is_arithmetic = is_one_of(op_of(node), {"Cast", "Concat", "Add", "Sub", "Mul", "Div",
                                                     "Mod", "Neg", "Min", "Max", "Where"});
  if (is_arithmetic) return node.inputs;
  return {};
}

// Whether each element of the first input comes out equally often, and is zero only if it was.
bool keeps_zeros(const Node& node) {
  if (op_of(node) != "Cast") {
    return is_reshaping(node) || is_one_of(op_of(node), {"Transpose", "Expand", "Tile"});
  }
  const auto to = std::ranges::find(node.attributes, "to", &Attribute::name);
  return to != node.attributes.end() && to->integers == Integers{int64_t(Element::boolean)};
}

// A word that needs no quotes, and is not taken for an option.
std::string as_option_word(std::string name) {
  for (char& letter : name) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0;
    if (!is_plain && letter != '.' && letter != '/') letter = '_';
  }
  return name.substr(std::min(name.find_first_not_of('/'), name.size() - 1));
}

std::string label_of(const Node& node) {
  const bool is_unnamed = node.name.empty() && !node.outputs.empty();
  return fmt::format("{} '{}'", node.op, is_unnamed ? node.outputs[0] : node.name);
}

}  // namespace

std::optional<int64_t> SizeBook::ask(OpenSize size, int64_t guess, std::optional<int64_t> most) {
  if (std::ranges::count(asked, size.name, &OpenSize::name) == 0) asked.push_back(size);
  const auto found = given.find(size.name);
  if (found == given.end()) return guesses ? std::optional(guess) : std::nullopt;
  if (!most || found->second <= *most) return found->second;
  // The limit may rest on a guess.
  if (guesses) return most;
  refuse("--dim {}={} is too large: it is {}", size.name, found->second, size.meaning);
}

DataSizes::DataSizes(const Graph& graph, std::string prefix, SizeBook& book)
    : prefix_(std::move(prefix)), book_(&book) {
  add_producers(graph);
  add_uses(graph);
}

void DataSizes::add_producers(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) producers_.emplace(output, &node);
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) add_producers(*attribute.graph);
    }
  }
  producers_.erase("");
}

void DataSizes::add_uses(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const size_t input : size_inputs(node)) {
      if (input < node.inputs.size()) add_use(node.inputs[input], node);
    }
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) add_uses(*attribute.graph);
    }
  }
}

void DataSizes::add_use(const std::string& tensor, const Node& user) {
  for (std::vector pending{tensor}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const bool is_new = uses_.try_emplace(next, &user, false).second;
    if (!is_new || !producers_.contains(next)) continue;
    std::ranges::copy(arithmetic_inputs(*producers_.at(next)), std::back_inserter(pending));
  }
  uses_.at(tensor).is_direct = true;
}

std::string DataSizes::name_for(const std::string& tensor) const {
  const auto producer = producers_.find(tensor);
  const bool has_named_node = producer != producers_.end() && !producer->second->name.empty() &&
                              producer->second->outputs.size() == 1;
  return as_option_word(prefix_ + (has_named_node ? producer->second->name : tensor));
}

void DataSizes::settle(const std::string& tensor, Value& value) const {
  const auto use = uses_.find(tensor);
  const std::optional<DType> dtype = dtype_of(value.element);
  if (tensor.empty() || use == uses_.end() || value.elements || !value.shape || !dtype) return;
  const int64_t count = element_count(*value.shape);
  if (count > most_elements_named || !(is_integer(*dtype) || use->second.is_direct)) return;

  const Node& user = *use->second.node;
  const auto elements = std::make_shared<Tensor>(TensorType{*dtype, *value.shape});
  bool is_settled = true;
  for (int64_t index = 0; index < count; ++index) {
    OpenSize size{name_for(tensor), fmt::format("the value of '{}'", tensor)};
    if (count > 1) {
      size = {fmt::format("{}.{}", size.name, index),
              fmt::format("element {} of '{}'", index, tensor)};
    }
    size.meaning += ", for " + label_of(user);
    std::optional<int64_t> most;
    if (!is_float(*dtype)) most = *dtype == DType::boolean ? 1 : integer_range(*dtype).max;
    const std::optional<int64_t> given =
        book_->ask(std::move(size), user.op == "Range" ? guessed_length : 1, most);
    is_settled = is_settled && given;
    elements->set_real(index, static_cast<double>(given.value_or(0)));
  }
  if (!is_settled) return;
  value.elements = elements;
  value.constant = true;
}

// Exporters apply NonZero to one mask many times, reshaped, repeated and inverted.
std::optional<int64_t> DataSizes::nonzeros_in(const Step& step, size_t input,
                                              const ShapeFinder& shape_of) const {
  if (step.input(input).elements) {
    const std::vector<double> values = step.input_reals(input);
    return std::ssize(values) - std::ranges::count(values, 0.0);
  }
  const int64_t elements = element_count(step.shape(input));
  if (elements == 0) return 0;
  std::string mask = step.node.inputs[input];
  int64_t mask_elements = elements;
  bool is_inverted = false;
  // A damaged graph may have a cycle.
  for (size_t hops = 0; hops < producers_.size() && producers_.contains(mask); ++hops) {
    const Node& producer = *producers_.at(mask);
    const bool inverts = op_of(producer) == "Not";
    if (producer.inputs.empty() || !(inverts || keeps_zeros(producer))) break;
    const std::optional<Shape> shape = shape_of(producer.inputs[0]);
    if (!shape || element_count(*shape) == 0) break;
    mask = producer.inputs[0];
    mask_elements = element_count(*shape);
    is_inverted = is_inverted != inverts;
  }
  const std::string meaning = fmt::format("how many of the {} elements of '{}' are not 0, for {}",
                                          mask_elements, mask, label_of(step.node));
  const std::optional<int64_t> count =
      book_->ask({name_for(mask) + ".nonzeros", meaning}, mask_elements, mask_elements);
  if (!count) return std::nullopt;
  return (is_inverted ? mask_elements - *count : *count) * (elements / mask_elements);
}

std::optional<int64_t> DataSizes::items_selected(const Step& step, int64_t most) const {
  const Node& node = step.node;
  if (node.name.empty() && !step.has_output(0)) return std::nullopt;
  const std::string name =
      as_option_word(prefix_ + (node.name.empty() ? node.outputs[0] : node.name));
  const std::string meaning = fmt::format("how many of {} items {} keeps", most, label_of(node));
  return book_->ask({name + ".count", meaning}, std::min(most, guessed_length), most);
}

std::vector<Value> DataSizes::selection_outputs(Step step, const ShapeFinder& shape_of) const {
  const std::string op = op_of(step.node);
  // Compress and Unique run along an axis, or else over all the elements.
  const auto shape_and_axis = [&]() -> std::pair<Shape, int> {
    if (!step.attribute("axis")) return {{element_count(step.shape(0))}, 0};
    return {step.shape(0), axis_in(step.integer("axis"), step.rank(0))};
  };
  try {
    if (op == "NonZero") {
      const std::optional<int64_t> count = nonzeros_in(step, 0, shape_of);
      if (count) return {{Element::s64, Shape{std::max(step.rank(0), 1), *count}}};
    } else if (op == "Compress") {
      auto [shape, axis] = shape_and_axis();
      const std::optional<int64_t> count = nonzeros_in(step, 1, shape_of);
      shape[axis] = count.value_or(0);
      if (count) return {{step.input(0).element, shape}};
    } else if (op == "Unique") {
      auto [shape, axis] = shape_and_axis();
      const std::optional<int64_t> count = items_selected(step, shape[axis]);
      if (!count) return {};
      const Value of_each_kept{Element::s64, Shape{*count}};
      const Value of_each_given{Element::s64, Shape{std::exchange(shape[axis], *count)}};
      return {{step.input(0).element, shape}, of_each_kept, of_each_given, of_each_kept};
    } else if (op == "NonMaxSuppression") {
      const std::optional<int64_t> count = items_selected(step, element_count(step.shape(1)));
      if (count) return {{Element::s64, Shape{*count, 3}}};
    }
  } catch (const NotMappable&) {
    return {};  // an input's shape is not known either
  }
  return {};
}

std::optional<Shape> DataSizes::declared_shape(const Declaration& declaration) const {
  if (!declaration.dimensions) return std::nullopt;
  Shape shape;
  for (size_t axis = 0; axis < declaration.dimensions->size(); ++axis) {
    const Dimension& dimension = (*declaration.dimensions)[axis];
    std::optional<int64_t> size = dimension.size;
    if (!size) {
      OpenSize open{dimension.symbol, fmt::format("axis {} of '{}'", axis, declaration.name)};
      if (open.name.empty()) open.name = fmt::format("{}.{}", name_for(declaration.name), axis);
      size = book_->ask(std::move(open), guessed_length);
    }
    if (size) shape.push_back(*size);
  }
  if (shape.size() < declaration.dimensions->size()) return std::nullopt;
  return shape;
}

}  // namespace assay::onnx
