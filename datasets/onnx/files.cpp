#include "datasets/onnx/files.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <onnx/onnx_pb.h>

#include <bit>
#include <concepts>
#include <filesystem>
#include <fstream>
#include <set>

#include "datasets/onnx/sparse.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay::onnx {
namespace {

namespace proto = ::ONNX_NAMESPACE;

std::string standard_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Shape checked_shape(const std::string& name, const google::protobuf::RepeatedField<int64_t>& dims) {
  double extent = 1;
  for (const int64_t size : dims) {
    extent *= std::max(1.0, static_cast<double>(size));
    if (size < 0 || extent > 0x1p56) refuse("tensor '{}' has an impossible shape", name);
  }
  return {dims.begin(), dims.end()};
}

Declaration convert(const proto::ValueInfoProto& info) {
  const auto& type = info.type().tensor_type();
  Declaration declaration{info.name(), info.type().has_tensor_type(), Element{type.elem_type()}};
  if (!type.has_shape()) return declaration;
  declaration.dimensions.emplace();
  for (const auto& dimension : type.shape().dim()) {
    const bool fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
    declaration.dimensions->push_back(
        {fixed ? std::optional(dimension.dim_value()) : std::nullopt, dimension.dim_param()});
  }
  return declaration;
}

[[noreturn]] void refuse_misfit(const proto::TensorProto& source, const TensorType& type) {
  refuse("the data of tensor '{}' does not fit its shape, {}", source.name(),
         shape_text(type.shape));
}

// An element is the low bits of its entry in a list.
int64_t bits_of(float entry) { return std::bit_cast<uint32_t>(entry); }
int64_t bits_of(std::integral auto entry) { return static_cast<int64_t>(entry); }

class Converter {
 public:
  Converter(const std::string& path, int64_t most_elements)
      : folder_(std::filesystem::path(path).parent_path()), most_elements_(most_elements) {}

  Value tensor(const proto::TensorProto& source) const {
    Value value{Element{source.data_type()}, checked_shape(source.name(), source.dims())};
    value.constant = true;
    if (value.element == Element::unknown) refuse("tensor '{}' has no type", source.name());
    const std::optional<DType> dtype = dtype_of(value.element);
    if (!dtype || element_count(*value.shape) > most_elements_) return value;
    const TensorType type{*dtype, *value.shape};
    value.elements = source.data_location() == proto::TensorProto::EXTERNAL
                         ? external_elements(source, type)
                         : inline_elements(source, type);
    return value;
  }

  Value tensor(const proto::SparseTensorProto& source) const {
    // The file may be tiny, whatever the shape.
    constexpr int64_t most_elements_expanded = int64_t{1} << 26;
    const std::string& name = source.values().name();
    const Value listed = tensor(source.values());
    Value dense{
        .element = listed.element, .shape = checked_shape(name, source.dims()), .constant = true};
    const int64_t size = element_count(*dense.shape);
    if (!listed.elements || size > std::min(most_elements_, most_elements_expanded)) return dense;
    Elements indices = std::make_shared<Tensor>(TensorType{DType::s64, {0}});
    if (source.has_indices()) indices = tensor(source.indices()).elements;
    if (!indices) return dense;
    dense.elements = with_context(fmt::format("sparse tensor '{}'", name), [&] {
      return expand_sparse(*listed.elements, *indices, *dense.shape);
    });
    return dense;
  }

  Attribute attribute(const proto::AttributeProto& source) const {
    Attribute result{source.name(),
                     Attribute::Kind{source.type()},
                     {source.ints().begin(), source.ints().end()},
                     {source.floats().begin(), source.floats().end()},
                     {source.strings().begin(), source.strings().end()}};
    if (result.kind == Attribute::Kind::integer) result.integers = {source.i()};
    if (result.kind == Attribute::Kind::real) result.reals = {source.f()};
    if (result.kind == Attribute::Kind::word) result.words = {source.s()};
    if (source.has_t()) result.tensor = tensor(source.t());
    if (source.has_sparse_tensor()) {
      result.kind = Attribute::Kind::tensor;
      result.tensor = tensor(source.sparse_tensor());
    }
    if (source.has_g()) result.graph = std::make_shared<Graph>(graph(source.g()));
    result.reference = source.ref_attr_name();
    return result;
  }

  Node node(const proto::NodeProto& source) const {
    if (source.op_type().empty()) refuse("node '{}' has no op", source.name());
    Node result{source.op_type(),
                standard_domain(source.domain()),
                source.name(),
                {source.input().begin(), source.input().end()},
                {source.output().begin(), source.output().end()}};
    for (const auto& each : source.attribute()) result.attributes.push_back(attribute(each));
    return result;
  }

  Graph graph(const proto::GraphProto& source) const {
    Graph result;
    for (const auto& each : source.node()) result.nodes.push_back(node(each));
    for (const auto& each : source.initializer()) result.initializers[each.name()] = tensor(each);
    for (const auto& each : source.sparse_initializer()) {
      result.initializers[each.values().name()] = tensor(each);
    }
    for (const auto& each : source.input()) {
      if (!result.initializers.contains(each.name())) result.inputs.push_back(convert(each));
    }
    for (const auto& each : source.value_info()) result.declared[each.name()] = convert(each);
    for (const auto& each : source.output()) {
      result.outputs.push_back(each.name());
      result.declared[each.name()] = convert(each);
    }
    return result;
  }

  Function function(const proto::FunctionProto& source) const {
    Function result;
    for (const auto& each : source.node()) result.body.nodes.push_back(node(each));
    for (const std::string& name : source.input()) result.body.inputs.push_back({name});
    result.body.outputs = {source.output().begin(), source.output().end()};
    // Read by number, since the installed ONNX may be older than this field.
    constexpr int attribute_proto = 11;
    google::protobuf::UnknownFieldSet fields;
    fields.ParseFromString(source.SerializeAsString());
    for (int index = 0; index < fields.field_count(); ++index) {
      const auto& field = fields.field(index);
      proto::AttributeProto fallback;
      if (field.number() == attribute_proto && field.type() == field.TYPE_LENGTH_DELIMITED &&
          fallback.ParseFromString(field.length_delimited())) {
        result.defaults.push_back(attribute(fallback));
      }
    }
    return result;
  }

 private:
  using Elements = std::shared_ptr<const Tensor>;

  // Nothing, if the weights have been stripped from the file.
  static Elements inline_elements(const proto::TensorProto& source, const TensorType& type) {
    const std::string& raw = source.raw_data();
    if (raw.empty()) {
      if (is_packed(type.dtype)) return listed_bytes(source, type);
      // ONNX lists every other type among the 32-bit integers.
      if (type.dtype == DType::f32) return listed_elements(source, source.float_data(), type);
      if (type.dtype == DType::s64) return listed_elements(source, source.int64_data(), type);
      if (type.dtype == DType::u32) return listed_elements(source, source.uint64_data(), type);
      return listed_elements(source, source.int32_data(), type);
    }
    if (raw.size() != type.byte_size()) refuse_misfit(source, type);
    return tensor_of(type, std::as_bytes(std::span(raw)));
  }

  // Each entry is a byte of several elements.
  static Elements listed_bytes(const proto::TensorProto& source, const TensorType& type) {
    const TensorType as_bytes{DType::u8, {static_cast<int64_t>(type.byte_size())}};
    const Elements bytes = listed_elements(source, source.int32_data(), as_bytes);
    return bytes ? tensor_of(type, bytes->bytes()) : nullptr;
  }

  template <typename Entry>
  static Elements listed_elements(const proto::TensorProto& source,
                                  const google::protobuf::RepeatedField<Entry>& entries,
                                  const TensorType& type) {
    if (entries.empty() && type.size() > 0) return nullptr;
    if (entries.size() != type.size()) refuse_misfit(source, type);
    const auto tensor = std::make_shared<Tensor>(type);
    for (int index = 0; index < entries.size(); ++index) {
      tensor->set_integer(index, bits_of(entries[index]));
    }
    return tensor;
  }

  // Nothing, if the file is missing or short. ONNX allows only files under the model's folder.
  Elements external_elements(const proto::TensorProto& source, const TensorType& type) const {
    std::filesystem::path location;
    int64_t offset = 0;
    for (const auto& entry : source.external_data()) {
      if (entry.key() == "location") {
        location = std::filesystem::path(entry.value()).lexically_normal();
      }
      if (entry.key() == "offset") offset = parse_integer(entry.value());
    }
    if (location.empty() || location.is_absolute() || *location.begin() == "..") return nullptr;
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(folder_ / location, error);
    if (error || size < type.byte_size()) return nullptr;
    const auto tensor = std::make_shared<Tensor>(type);
    std::ifstream file(folder_ / location, std::ios::binary);
    file.seekg(offset).read(reinterpret_cast<char*>(tensor->bytes().data()),
                            static_cast<std::streamsize>(type.byte_size()));
    return file ? tensor : nullptr;
  }

  std::filesystem::path folder_;
  int64_t most_elements_;
};

Model convert(const proto::ModelProto& source, const Converter& converter) {
  if (!source.has_graph()) refuse("is no ONNX model: it has no graph");
  Model model{converter.graph(source.graph())};
  for (const auto& opset : source.opset_import()) {
    model.opsets[standard_domain(opset.domain())] = opset.version();
  }
  // The first versions of the format had no opsets.
  if (model.opsets.empty() && source.ir_version() >= 3) refuse("is damaged: it names no opset");
  if (model.opsets.empty()) model.opsets[""] = 1;
  // ONNX Runtime does not ask that its own domain be named.
  model.opsets.emplace("com.microsoft", 1);
  // Overloads share a name, so calls to them are left as unknown ops.
  std::set<std::string> seen;
  for (const auto& function : source.functions()) {
    const std::string name = qualified_name(standard_domain(function.domain()), function.name());
    model.functions[name] = converter.function(function);
    if (!seen.insert(name).second) model.functions.erase(name);
    for (const auto& opset : function.opset_import()) {
      model.opsets.emplace(standard_domain(opset.domain()), opset.version());
    }
  }
  return model;
}

template <typename Message, typename Convert>
auto load(const std::string& path, std::string_view kind, Convert convert) {
  Message message;
  if (!message.ParseFromString(read_file(path))) {
    refuse("{}: is damaged, or is no ONNX {}", path, kind);
  }
  try {
    return convert(message);
  } catch (const InputError& error) {
    refuse("{}: {}", path, error.what());
  }
}

}  // namespace

Model load_model(const std::string& path, int64_t most_elements) {
  return load<proto::ModelProto>(path, "model", [&](const proto::ModelProto& model) {
    return convert(model, {path, most_elements});
  });
}

Value load_tensor(const std::string& path) {
  return load<proto::TensorProto>(path, "tensor", [&](const proto::TensorProto& tensor) {
    const Value value = Converter(path, INT64_MAX).tensor(tensor);
    if (dtype_of(value.element) && !value.elements) refuse("the tensor's data is missing");
    return value;
  });
}

Within load_tolerances(const std::string& path, Within within) {
  const std::string text = read_file(path);
  google::protobuf::Struct object;
  const size_t byte_order_mark = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  if (!google::protobuf::util::JsonStringToMessage(text.substr(byte_order_mark), &object).ok()) {
    refuse("{}: is not a JSON object", path);
  }
  for (const auto& [key, value] : object.fields()) {
    if (key != "atol" && key != "rtol") continue;
    if (value.kind_case() != value.kNumberValue || value.number_value() < 0) {
      refuse("{}: {} must be a number, and not negative", path, key);
    }
    double& tolerance = key == "atol" ? within.absolute : within.relative;
    tolerance = value.number_value();
  }
  return within;
}

}  // namespace assay::onnx
