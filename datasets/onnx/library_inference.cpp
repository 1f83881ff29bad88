#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "datasets/onnx/inference.h"
#include "datasets/onnx/isolated.h"

namespace assay::onnx {
namespace {

namespace proto = ::ONNX_NAMESPACE;

// Larger tensors never decide a shape.
constexpr int64_t most_elements_passed = 256;

void write(const Value& value, proto::TensorProto& tensor) {
  tensor.set_data_type(static_cast<int32_t>(value.element));
  for (const int64_t size : value.shape.value_or(Shape{})) tensor.add_dims(size);
  if (!value.elements) return;
  const std::span<const std::byte> bytes = value.elements->bytes();
  tensor.set_raw_data(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void write(const Attribute& attribute, proto::AttributeProto& target) {
  using enum Attribute::Kind;
  target.set_name(attribute.name);
  target.set_type(static_cast<proto::AttributeProto::AttributeType>(attribute.kind));
  if (attribute.kind == integer) return target.set_i(attribute.integers[0]);
  if (attribute.kind == real) return target.set_f(static_cast<float>(attribute.reals[0]));
  if (attribute.kind == word) return target.set_s(attribute.words[0]);
  if (attribute.kind == tensor) return write(attribute.tensor, *target.mutable_t());
  for (const int64_t entry : attribute.integers) target.add_ints(entry);
  for (const double entry : attribute.reals) target.add_floats(static_cast<float>(entry));
  for (const std::string& entry : attribute.words) target.add_strings(entry);
}

void add_input(const std::string& name, const Value& value, proto::GraphProto& graph) {
  proto::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(value.element));
  auto& shape = *type.mutable_shape();
  for (const int64_t size : *value.shape) shape.add_dim()->set_dim_value(size);
  if (value.elements && value.elements->size() <= most_elements_passed) {
    write(value, *graph.add_initializer());
    graph.mutable_initializer()->rbegin()->set_name(name);
  }
}

// The node alone in a graph, with its outputs named by their numbers.
proto::GraphProto graph_of(const Step& step) {
  proto::GraphProto graph;
  proto::NodeProto& node = *graph.add_node();
  node.set_op_type(step.node.op);
  node.set_domain(step.node.domain);
  for (const Attribute& attribute : step.node.attributes) write(attribute, *node.add_attribute());
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    node.add_input(step.has_input(index) ? "input" + std::to_string(index) : "");
    if (step.has_input(index)) add_input(*node.input().rbegin(), step.input(index), graph);
  }
  for (size_t index = 0; index < step.node.outputs.size(); ++index) {
    node.add_output(std::to_string(index));
  }
  return graph;
}

Value read(const proto::TypeProto::Tensor& type) {
  Value value{Element{type.elem_type()}};
  if (!type.has_shape()) return value;
  Shape shape;
  for (const auto& dimension : type.shape().dim()) {
    if (!dimension.has_dim_value()) return value;
    shape.push_back(dimension.dim_value());
  }
  value.shape = shape;
  return value;
}

bool can_be_restated(const Step& step) {
  const auto is_unknown = [](const std::optional<Value>& input) {
    return input && (!input->shape || input->element == Element::unknown);
  };
  return std::ranges::none_of(step.inputs, is_unknown) && !has_subgraph(step.node);
}

}  // namespace

std::vector<Value> infer_with_library(const Step& step) {
  std::vector<Value> outputs(step.node.outputs.size());
  const int opset = static_cast<int>(std::clamp<int64_t>(step.opset, 0, INT32_MAX));
  const proto::OpSchema* schema =
      proto::OpSchemaRegistry::Schema(step.node.op, opset, step.node.domain);
  if (!schema || !can_be_restated(step)) return outputs;
  proto::GraphProto graph = graph_of(step);
  const auto infer = [&]() -> std::string {
    try {
      // An attribute or an input that the library does not know might change the shape.
      schema->Verify(graph.node(0));
      proto::shape_inference::InferShapes(&graph, {{step.node.domain, opset}});
      return graph.SerializeAsString();
    } catch (const std::exception&) {
      return "";
    }
  };
  // The library trusts its input, and a malformed node can crash it. The views check theirs, and
  // are too many for a process each.
  const std::string inferred = is_view(step) ? infer() : run_isolated(infer).value_or("");
  if (!graph.ParseFromString(inferred)) return outputs;
  for (const proto::ValueInfoProto& info : graph.value_info()) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (info.name() == std::to_string(index)) outputs[index] = read(info.type().tensor_type());
    }
  }
  return outputs;
}

}  // namespace assay::onnx
