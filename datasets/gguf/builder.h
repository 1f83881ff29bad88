#pragma once

#include <set>
#include <string>
#include <vector>

#include "datasets/gguf/architectures.h"
#include "datasets/gguf/layers.h"

namespace assay::gguf {

// Whether every token sees every other, and none is predicted.
bool is_encoder(const Header& header);

// Collects the layers of one step. Keys are given without the architecture's prefix, and tensors
// and layers without the current block's. A stem is a name without ".weight" or ".bias".
// Whatever is missing, or has a shape that does not fit, is an InputError.
class Builder {
 public:
  Builder(const Header& header, const Step& step, DType activations);

  const Architecture& architecture() const { return architecture_; }
  bool has_cache() const { return !is_encoder(header_); }
  // The new tokens, or 1 in the head.
  int64_t tokens() const { return tokens_; }
  int64_t context() const { return step_.context; }
  int64_t width() const { return width_; }
  int64_t block() const { return block_; }
  void enter_block(int64_t block);
  void enter_head();

  std::optional<double> number(const std::string& key) const;
  std::optional<int64_t> count(const std::string& key) const;
  int64_t positive_count(const std::string& key) const;
  bool is_list(const std::string& key) const;
  std::string text(const std::string& key) const;

  bool has(const std::string& name) const;
  bool has_weight(const std::string& stem) const { return has(stem + ".weight"); }
  // Of a tensor that must have that rank.
  const Shape& shape_of(const std::string& name, size_t rank) const;
  // One that all blocks share, such as the rope's factors, if the model has it.
  std::optional<Operand> shared_floats(const std::string& full_name, int64_t length);
  // Says that a tensor needs no layer, if the model has it.
  void set_aside(const std::string& full_name, std::string_view reason);

  Operand activation(Shape shape) const { return {activations_, std::move(shape)}; }
  // One of that length for each token.
  Operand rows(int64_t length) const { return activation({tokens_, length}); }
  static Operand indices(Shape shape) { return {DType::s32, std::move(shape)}; }
  // A tensor in its own format.
  Operand weights(const std::string& name, Shape shape);
  // A small tensor, such as a bias, reshaped and in the activations' dtype.
  Operand coefficients(const std::string& name, Shape shape);

  void add(const std::string& name, std::string op, std::vector<Operand> inputs,
           std::string params = "");
  // A product with the weight, and its bias and scale if it has them. Gives the result's length.
  int64_t project(const std::string& stem, int64_t from);
  void project(const std::string& stem, int64_t from, int64_t to);
  // Rows of a table, in the activations' dtype.
  void look_up(const std::string& stem, int64_t length);
  // Along the last axis, or the last two if the weight is a vector that spans them.
  void norm(const std::string& stem, Operand x);
  void norm_if_present(const std::string& stem, const Operand& x);
  void norm_without_weight(const std::string& name, const Operand& x);
  // Does nothing for a factor of 0, which stands for none, or 1.
  void scale(const std::string& name, const Operand& x, double factor);
  void gate(const std::string& name, const Operand& x, std::string_view function);

  Network finish();

 private:
  const StoredTensor& tensor(const std::string& name) const;
  std::string key_name(const std::string& key) const { return model_name_ + "." + key; }
  std::string norm_op() const;
  std::string epsilon_text() const;

  const Header& header_;
  std::string model_name_;
  const Architecture& architecture_;
  Step step_;
  DType activations_;
  int64_t tokens_;
  int64_t width_ = 0;
  int64_t block_ = 0;
  std::string prefix_;
  std::set<std::string> used_;
  Network network_;
};

// The shortest text that gives the same f32.
std::string real_text(double value);
// Throws InputError unless the parts, which `what` names, divide the whole.
int64_t size_of_each(int64_t whole, int64_t parts, std::string_view what);

// The parts of a block, each between the norm before it and the residual add.
void add_attention(Builder& builder);
void add_latent_attention(Builder& builder);
void add_mamba(Builder& builder);
void add_mamba2(Builder& builder);
void add_gated_delta(Builder& builder);
void add_short_convolution(Builder& builder);
// `suffix` ends the stems, as "_shexp" does those of a shared expert.
void add_feed_forward(Builder& builder, const std::string& suffix);
void add_experts(Builder& builder);

}  // namespace assay::gguf
