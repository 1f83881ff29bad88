// A graph of ggml's ops as a kernel: built in prepare, and computed on the call's own tensors.
#pragma once

#include <ggml-cpp.h>

#include "adapter.h"

namespace assay::peers::ggml {

inline constexpr uint32_t floats = f32 | f16 | bf16;

using Node = ggml_tensor*;
// Innermost first, as ggml has them.
using Shape = std::array<int64_t, GGML_MAX_DIMS>;
// For each axis of a tensor, innermost first, the axis that it becomes.
using Order = std::array<int, GGML_MAX_DIMS>;

// From [B, H, T, D] to [B, T, H, D], or back.
inline constexpr Order heads_within_tokens{0, 2, 1, 3};

// Declines a tensor of more than four axes.
Shape shape_of(const Tensor& tensor);
// A matrix whose rows are the axes from `first` on. ggml's threads share out rows.
Shape rows_of(const Tensor& tensor, int first);
ggml_type type_of(const Tensor& tensor);

struct BlockFormat {
  AssayDType dtype;
  ggml_type type;
  const char* name;
};

inline constexpr BlockFormat block_formats[] = {
    {ASSAY_Q4_0, GGML_TYPE_Q4_0, "q4_0"},       {ASSAY_Q4_1, GGML_TYPE_Q4_1, "q4_1"},
    {ASSAY_Q5_0, GGML_TYPE_Q5_0, "q5_0"},       {ASSAY_Q5_1, GGML_TYPE_Q5_1, "q5_1"},
    {ASSAY_Q8_0, GGML_TYPE_Q8_0, "q8_0"},       {ASSAY_Q2_K, GGML_TYPE_Q2_K, "q2_k"},
    {ASSAY_Q3_K, GGML_TYPE_Q3_K, "q3_k"},       {ASSAY_Q4_K, GGML_TYPE_Q4_K, "q4_k"},
    {ASSAY_Q5_K, GGML_TYPE_Q5_K, "q5_k"},       {ASSAY_Q6_K, GGML_TYPE_Q6_K, "q6_k"},
    {ASSAY_IQ4_NL, GGML_TYPE_IQ4_NL, "iq4_nl"}, {ASSAY_MXFP4, GGML_TYPE_MXFP4, "mxfp4"},
    {ASSAY_NVFP4, GGML_TYPE_NVFP4, "nvfp4"}};

inline bool is_float(const Tensor& tensor) { return (dtypes(tensor.dtype()) & floats) != 0; }

class Graph {
 public:
  explicit Graph(const Call& call, int first_optional = no_optional_input);

  // Where ggml's ops make their nodes.
  ggml_context* context() const { return context_.get(); }

  // An input, where it lies.
  Node input(int index, const Shape& shape);
  Node input(int index) { return input(index, shape_of(call_.input(index))); }
  // A copy of constant data. The type of its buffer decides how ggml lays it out.
  Node constant(ggml_type type, const Shape& shape, const void* data,
                ggml_backend_buffer_type_t buffer_type = ggml_backend_cpu_buffer_type());
  Node weight(int index, const Shape& shape,
              ggml_backend_buffer_type_t buffer_type = ggml_backend_cpu_buffer_type()) {
    const Tensor tensor = call_.input(index);
    return constant(type_of(tensor), shape, tensor.data<void>(), buffer_type);
  }

  Node as_type(Node node, ggml_type type) const;
  Node permuted(Node node, const Order& order) const;

  // Adds a layer's bias, seen with `shape`, if it has one, and applies its clamp.
  Node with_bias_and_clamp(Node sums, const Shape& shape);

  // Ends the graph with a node that has the output's elements in their order, as any float type.
  Graph finish(Node result);
  // The same for an op whose second output is a state. Both are copied out of their nodes.
  Graph finish_with_state(Node result, Node state);

  void run(const Call& call);

 protected:
  static constexpr int the_output = -1;  // in place of an input's index
  static constexpr int the_new_state = -2;

  // A node, and the tensor of the call that it stands for.
  struct Binding {
    int index;
    Node node;
  };

  static Tensor tensor_of(const Call& call, const Binding& binding);
  void allocate(Node result, Node state = nullptr);
  const Call& prepared_call() const { return call_; }

 private:
  void follow(const Call& call);

  Call call_;  // valid only until the graph is finished
  ggml_context_ptr context_;
  std::vector<ggml_backend_buffer_ptr> buffers_;
  std::vector<Binding> bindings_;
  ggml_cgraph* graph_ = nullptr;
};

// For ops that want their axes in another order than ours. A model of ggml's keeps its tensors that
// way from op to op, so the copies in and out are not timed.
class ReorderedGraph : public Graph {
 public:
  using Graph::Graph;

  // A dense copy of an input, with its axes moved.
  Node reordered_input(int index, const Order& order);
  // `result` has the output's axes, moved by `order`.
  ReorderedGraph finish(Node result, const Order& order);

  void load(const Call& call) const;
  void store(const Call& call) const;

 private:
  Node in_our_order(Node node, const Order& order) const;
  static void copy(const Call& call, const Binding& binding);

  std::vector<Binding> copies_;
};

plugin::Description needs(const std::string& op, uint32_t kind);

template <typename Prepare>
void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask, Prepare prepare) {
  add_by_kind(plugin, op, mask, needs, prepare);
}

void add_products(Plugin& plugin);
void add_weighted_products(Plugin& plugin);
void add_attention(Plugin& plugin);
void add_sequences(Plugin& plugin);
void add_images(Plugin& plugin);
void add_elementwise(Plugin& plugin);
void add_rows(Plugin& plugin);
void add_movement(Plugin& plugin);

}  // namespace assay::peers::ggml
