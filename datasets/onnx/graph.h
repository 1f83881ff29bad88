// An ONNX model as plain values, so that few files need ONNX's own headers.
#pragma once

#include <assay/tensor.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace assay::onnx {

// TensorProto.DataType. Only those that the code names are listed.
enum class Element : int32_t {
  unknown = 0,
  f32 = 1,
  u8 = 2,
  s8 = 3,
  u16 = 4,
  s16 = 5,
  s32 = 6,
  s64 = 7,
  boolean = 9,
  f16 = 10,
  u32 = 12,
  bf16 = 16,
  f8e4m3 = 17,
  f8e5m2 = 19,
  u4 = 21,
  s4 = 22,
  u2 = 25,
  s2 = 26,
};

// Empty for a type that assay lacks, such as DOUBLE.
std::optional<DType> dtype_of(Element element);
// The type that holds a dtype's stored values.
Element element_of(DType dtype);
std::string name_of(Element element);

// A tensor that holds these bytes, which are as many as the type needs.
std::shared_ptr<const Tensor> tensor_of(const TensorType& type, std::span<const std::byte> bytes);

struct Step;

// What is known of a tensor.
struct Value {
  Element element = Element::unknown;
  std::optional<Shape> shape = {};
  // The elements in order, whatever this tensor's own shape is.
  std::shared_ptr<const Tensor> elements = {};
  // It follows from weights and shapes alone, though its elements may not be at hand.
  bool constant = false;
  // The DequantizeLinear that makes this constant, whose codes a product can take as they are.
  std::shared_ptr<const Step> dequantization = {};
};

struct Dimension {
  std::optional<int64_t> size;
  std::string symbol;
};

// A type that the file states.
struct Declaration {
  std::string name;
  bool is_tensor = true;
  Element element = Element::unknown;
  std::optional<std::vector<Dimension>> dimensions = {};
};

struct Graph;

struct Attribute {
  // AttributeProto.AttributeType.
  enum class Kind : int32_t { real = 1, integer, word, tensor, graph, reals, integers, words };

  std::string name;
  Kind kind = Kind::integer;
  std::vector<int64_t> integers = {};
  std::vector<double> reals = {};
  std::vector<std::string> words = {};
  Value tensor = {};
  std::shared_ptr<const Graph> graph = {};
  // In a function's body: the caller's attribute that this one stands for.
  std::string reference = {};
};

// An optional input or output that is left out has the name "".
struct Node {
  std::string op;
  std::string domain;  // "" for the standard ops
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

// As an If or a Loop has.
bool has_subgraph(const Node& node);

struct Graph {
  std::vector<Node> nodes;
  std::vector<Declaration> inputs;  // without those that have an initializer
  std::vector<std::string> outputs;
  std::map<std::string, Value> initializers;
  std::map<std::string, Declaration> declared;
};

struct Function {
  Graph body;
  std::vector<Attribute> defaults;
};

struct Model {
  Graph graph;
  std::map<std::string, int64_t> opsets;      // by domain
  std::map<std::string, Function> functions;  // by qualified_name
};

// "Conv", or "com.microsoft.Gelu".
inline std::string qualified_name(const std::string& domain, const std::string& op) {
  return domain.empty() ? op : domain + "." + op;
}

}  // namespace assay::onnx
