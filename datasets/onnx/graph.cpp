#include "datasets/onnx/graph.h"

#include <algorithm>
#include <iterator>
#include <string_view>

namespace assay::onnx {
namespace {

// The first pair of an element has its own dtype.
constexpr std::pair<Element, DType> counterparts[] = {{Element::f32, DType::f32},
                                                      {Element::f16, DType::f16},
                                                      {Element::bf16, DType::bf16},
                                                      {Element::u8, DType::u8},
                                                      {Element::s8, DType::s8},
                                                      {Element::u16, DType::u16},
                                                      {Element::s16, DType::s16},
                                                      {Element::u32, DType::u32},
                                                      {Element::s32, DType::s32},
                                                      {Element::s64, DType::s64},
                                                      {Element::boolean, DType::boolean},
                                                      {Element::f8e4m3, DType::f8e4m3},
                                                      {Element::f8e5m2, DType::f8e5m2},
                                                      {Element::u4, DType::u4},
                                                      {Element::s4, DType::s4},
                                                      {Element::u2, DType::u2},
                                                      {Element::s2, DType::s2},
                                                      {Element::u8, DType::qasymm8},
                                                      {Element::s8, DType::qasymm8_signed},
                                                      {Element::s8, DType::qsymm8},
                                                      {Element::u16, DType::qasymm16},
                                                      {Element::s16, DType::qsymm16}};

}  // namespace

std::optional<DType> dtype_of(Element element) {
  for (const auto& [known, dtype] : counterparts) {
    if (known == element) return dtype;
  }
  return std::nullopt;
}

Element element_of(DType dtype) {
  for (const auto& [element, known] : counterparts) {
    if (known == dtype) return element;
  }
  return Element::unknown;
}

std::string name_of(Element element) {
  // The installed ONNX may be older than some of these.
  static constexpr std::string_view names[] = {
      "UNDEFINED",      "FLOAT",    "UINT8",        "INT8",           "UINT16",
      "INT16",          "INT32",    "INT64",        "STRING",         "BOOL",
      "FLOAT16",        "DOUBLE",   "UINT32",       "UINT64",         "COMPLEX64",
      "COMPLEX128",     "BFLOAT16", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2",
      "FLOAT8E5M2FNUZ", "UINT4",    "INT4",         "FLOAT4E2M1",     "FLOAT8E8M0",
      "UINT2",          "INT2"};
  const auto number = static_cast<int32_t>(element);
  if (number < 0 || number >= std::ssize(names)) return "number " + std::to_string(number);
  return std::string(names[number]);
}

std::shared_ptr<const Tensor> tensor_of(const TensorType& type, std::span<const std::byte> bytes) {
  const auto tensor = std::make_shared<Tensor>(type);
  std::ranges::copy(bytes, tensor->bytes().begin());
  return tensor;
}

bool has_subgraph(const Node& node) {
  const auto holds_graph = [](const Attribute& attribute) { return attribute.graph != nullptr; };
  return std::ranges::any_of(node.attributes, holds_graph);
}

}  // namespace assay::onnx
