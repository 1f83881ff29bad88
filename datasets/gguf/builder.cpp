#include "datasets/gguf/builder.h"

#include <utility>

#include "framework/support/text.h"

namespace assay::gguf {

std::string real_text(double value) { return fmt::format("{}", static_cast<float>(value)); }

int64_t size_of_each(int64_t whole, int64_t parts, std::string_view what) {
  if (parts <= 0 || whole <= 0 || whole % parts != 0) {
    refuse("its sizes disagree: {} does not divide into {} {}", whole, parts, what);
  }
  return whole / parts;
}

bool is_encoder(const Header& header) {
  const std::string name = header.text("general.architecture");
  return find_architecture(name).is_encoder || header.count(name + ".attention.causal") == 0;
}

Builder::Builder(const Header& header, const Step& step, DType activations)
    : header_(header),
      model_name_(header.text("general.architecture")),
      architecture_(find_architecture(model_name_)),
      step_(step),
      activations_(activations),
      tokens_(step.tokens) {
  if (header.tensors.empty()) refuse("it holds no tensors, as if it were only a vocabulary");
  width_ = count("embedding_length").value_or(shape_of("token_embd.weight", 2)[1]);
}

void Builder::enter_block(int64_t block) {
  block_ = block;
  prefix_ = fmt::format("blk.{}.", block);
}

void Builder::enter_head() {
  prefix_.clear();
  tokens_ = 1;
}

std::optional<double> Builder::number(const std::string& key) const {
  return header_.number(key_name(key), block_);
}

std::optional<int64_t> Builder::count(const std::string& key) const {
  return header_.count(key_name(key), block_);
}

int64_t Builder::positive_count(const std::string& key) const {
  const std::optional<int64_t> value = count(key);
  if (!value) refuse("it lacks the key {}", key_name(key));
  if (*value == 0) refuse("the key {} must not be 0", key_name(key));
  return *value;
}

bool Builder::is_list(const std::string& key) const {
  const auto found = header_.settings.find(key_name(key));
  return found != header_.settings.end() && found->second.is_list;
}

std::string Builder::text(const std::string& key) const { return header_.text(key_name(key)); }

bool Builder::has(const std::string& name) const {
  return header_.tensors.contains(prefix_ + name);
}

const StoredTensor& Builder::tensor(const std::string& name) const {
  const auto found = header_.tensors.find(prefix_ + name);
  if (found == header_.tensors.end()) refuse("it lacks the tensor {}{}", prefix_, name);
  if (element_count(found->second.shape) == 0) refuse("the tensor {}{} is empty", prefix_, name);
  return found->second;
}

const Shape& Builder::shape_of(const std::string& name, size_t rank) const {
  const Shape& shape = tensor(name).shape;
  if (shape.size() != rank) {
    refuse("the tensor {}{} is {}, but should have {} dimensions", prefix_, name, shape_text(shape),
           rank);
  }
  return shape;
}

std::optional<Operand> Builder::shared_floats(const std::string& full_name, int64_t length) {
  if (!header_.tensors.contains(full_name)) return std::nullopt;
  const std::string block_prefix = std::exchange(prefix_, "");
  Operand floats = weights(full_name, {length});
  floats.dtype = DType::f32;
  prefix_ = block_prefix;
  return floats;
}

void Builder::set_aside(const std::string& full_name, std::string_view reason) {
  if (!header_.tensors.contains(full_name)) return;
  used_.insert(full_name);
  network_.idle[full_name] = reason;
}

Operand Builder::weights(const std::string& name, Shape shape) {
  const StoredTensor& stored = tensor(name);
  // Writers differ in the axes of length 1 that they keep.
  const auto squeezed = [](Shape sizes) {
    std::erase(sizes, 1);
    return sizes;
  };
  if (squeezed(stored.shape) != squeezed(shape)) {
    refuse("the tensor {}{} is {}, but the model's other sizes make it {}", prefix_, name,
           shape_text(stored.shape), shape_text(shape));
  }
  used_.insert(prefix_ + name);
  return {stored.format->dtype.value_or(DType::f16), std::move(shape), &stored};
}

Operand Builder::coefficients(const std::string& name, Shape shape) {
  Operand small = weights(name, std::move(shape));
  small.dtype = activations_;
  return small;
}

void Builder::add(const std::string& name, std::string op, std::vector<Operand> inputs,
                  std::string params) {
  network_.layers.push_back({.name = fmt::format("{}{}{}", step_.phase, prefix_, name),
                             .op = std::move(op),
                             .inputs = std::move(inputs),
                             .params = std::move(params)});
}

int64_t Builder::project(const std::string& stem, int64_t from) {
  const Shape& shape = tensor(stem + ".weight").shape;
  const int64_t to = shape.size() > 1 ? shape[shape.size() - 2] : 1;
  project(stem, from, to);
  return to;
}

void Builder::project(const std::string& stem, int64_t from, int64_t to) {
  std::vector<Operand> inputs{rows(from), weights(stem + ".weight", {to, from})};
  if (has(stem + ".bias")) inputs.push_back(coefficients(stem + ".bias", {to}));
  add(stem, "fully_connected", std::move(inputs));
  if (has(stem + ".scale") && element_count(tensor(stem + ".scale").shape) == 1) {
    add(stem + ".scale", "mul", {rows(to), coefficients(stem + ".scale", {1})});
  }
}

void Builder::look_up(const std::string& stem, int64_t length) {
  const Operand table = weights(stem + ".weight", {shape_of(stem + ".weight", 2)[0], length});
  const std::string out = fmt::format("out={}", name_of(activations_));
  add(stem, "gather", {table, indices({tokens_})}, is_block(table.dtype) ? out : "");
  if (table.stored->format->dtype && !is_block(table.dtype) && table.dtype != activations_) {
    add(stem + ".cast", "cast", {{table.dtype, {tokens_, length}}}, out);
  }
}

std::string Builder::norm_op() const {
  return architecture_.norm == Norm::rms ? "rms_norm" : "layer_norm";
}

std::string Builder::epsilon_text() const {
  constexpr double usual = 1e-5;
  const std::optional<double> for_rms = number("attention.layer_norm_rms_epsilon");
  const std::optional<double> for_layer = number("attention.layer_norm_epsilon");
  const double epsilon = architecture_.norm == Norm::rms
                             ? for_rms.value_or(for_layer.value_or(usual))
                             : for_layer.value_or(for_rms.value_or(usual));
  if (epsilon < 0) refuse("the epsilon of its norms is negative");
  return "epsilon=" + real_text(epsilon);
}

void Builder::norm_without_weight(const std::string& name, const Operand& x) {
  add(name, norm_op(), {x}, epsilon_text());
}

void Builder::norm(const std::string& stem, Operand x) {
  if (architecture_.norm == Norm::layer_without_weight) return norm_without_weight(stem, x);
  const std::string weight = stem + ".weight";
  const std::string bias = stem + ".bias";
  const Shape& stored = tensor(weight).shape;
  if (x.shape.size() == 3 && element_count(stored) != x.shape[2]) {
    if (stored.size() > 1) {
      // Each head or group has a weight of its own.
      norm_without_weight(stem, x);
      return add(stem + ".weight", "mul", {x, coefficients(weight, {x.shape[1], x.shape[2]})});
    }
    x.shape = {x.shape[0], x.shape[1] * x.shape[2]};
  }
  const Shape row{x.shape.back()};
  std::vector<Operand> inputs{x, coefficients(weight, row)};
  const bool op_takes_bias = architecture_.norm == Norm::layer;
  if (has(bias) && op_takes_bias) inputs.push_back(coefficients(bias, row));
  add(stem, norm_op(), std::move(inputs), epsilon_text());
  if (has(bias) && !op_takes_bias) add(bias, "add", {x, coefficients(bias, row)});
}

void Builder::norm_if_present(const std::string& stem, const Operand& x) {
  if (has_weight(stem)) norm(stem, x);
}

void Builder::scale(const std::string& name, const Operand& x, double factor) {
  if (factor == 0 || factor == 1) return;
  add(name, "mul", {x, {.dtype = activations_, .shape = {}, .values = real_text(factor)}});
}

void Builder::gate(const std::string& name, const Operand& x, std::string_view function) {
  add(name, "gated_activation", {x, x}, fmt::format("activation={}", function));
}

Network Builder::finish() {
  for (const auto& [name, stored] : header_.tensors) {
    if (!used_.contains(name)) network_.unaccounted.push_back(name);
  }
  return std::move(network_);
}

}  // namespace assay::gguf
