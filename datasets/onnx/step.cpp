#include "datasets/onnx/step.h"

#include <algorithm>

namespace assay::onnx {
namespace {

const Tensor& elements_of(const Step& step, size_t index) {
  const Value& value = step.input(index);
  if (!value.elements) decline("the values of input {} are needed, and are not known", index);
  return *value.elements;
}

// Null if it is absent and has a default.
const Attribute* of_kind(Step& step, std::string_view name, Attribute::Kind kind,
                         bool has_default) {
  const Attribute* attribute = step.attribute(name);
  if (!attribute && !has_default) decline("the attribute {} is missing", name);
  if (attribute && attribute->kind != kind) decline("the attribute {} has the wrong type", name);
  return attribute;
}

}  // namespace

const Value& Step::input(size_t index) const {
  if (!has_input(index)) decline("input {} is missing", index);
  return *inputs[index];
}

const Shape& Step::shape(size_t index) const {
  if (!input(index).shape) decline("an input's shape is not known");
  return *input(index).shape;
}

Integers Step::input_integers(size_t index) const {
  const Tensor& elements = elements_of(*this, index);
  if (is_float(elements.dtype())) decline("input {} must hold integers", index);
  Integers list(elements.size());
  for (int64_t position = 0; position < elements.size(); ++position) {
    list[position] = elements.integer(position);
  }
  return list;
}

std::vector<double> Step::input_reals(size_t index) const {
  const Tensor& elements = elements_of(*this, index);
  std::vector<double> list(elements.size());
  for (int64_t position = 0; position < elements.size(); ++position) {
    list[position] = elements.real(position);
  }
  return list;
}

double Step::input_scalar(size_t index) const {
  const Tensor& elements = elements_of(*this, index);
  if (elements.size() != 1) decline("input {} must be a single value", index);
  return elements.real(0);
}

const Attribute* Step::attribute(std::string_view name) {
  consulted.emplace(name);
  for (const Attribute& candidate : node.attributes) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

int64_t Step::integer(std::string_view name, std::optional<int64_t> fallback) {
  const Attribute* found = of_kind(*this, name, Attribute::Kind::integer, fallback.has_value());
  return found ? found->integers[0] : *fallback;
}

Integers Step::integers(std::string_view name, std::optional<Integers> fallback) {
  const Attribute* found = of_kind(*this, name, Attribute::Kind::integers, fallback.has_value());
  return found ? found->integers : *fallback;
}

double Step::real(std::string_view name, float fallback) {
  const Attribute* found = of_kind(*this, name, Attribute::Kind::real, true);
  return found ? found->reals[0] : fallback;
}

std::string Step::word(std::string_view name, const std::string& fallback) {
  const Attribute* found = of_kind(*this, name, Attribute::Kind::word, true);
  const std::string word = found ? found->words[0] : fallback;
  // It may go into a case line, where it must stay one word.
  if (word.find_first_of(" \t\r\n\v\f#\"") != std::string::npos) {
    decline("the attribute {} is not a word", name);
  }
  return word;
}

Integers Step::moved_list(std::string_view name, int64_t since, size_t index,
                          std::optional<Integers> fallback) {
  if (opset >= since) return fallback && !has_input(index) ? *fallback : input_integers(index);
  if (has_input(index)) decline("{} is an input only from opset {} on", name, since);
  return integers(name, std::move(fallback));
}

void Step::require_default(std::string_view name, int64_t fallback) {
  const int64_t value = integer(name, fallback);
  if (value != fallback) decline("{}={} has no counterpart", name, value);
}

void Step::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) consulted.emplace(name);
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_view(const Step& step) {
  const std::string name = qualified_name(step.node.domain, step.node.op);
  if (name == "Dropout") {
    const bool training =
        step.has_input(2) && !(step.input(2).elements && step.input_reals(2) == std::vector{0.0});
    return !training;
  }
  return name == "Identity" || name == "Reshape" || name == "Flatten" || name == "Squeeze" ||
         name == "Unsqueeze";
}

}  // namespace assay::onnx
