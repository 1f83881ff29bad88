#include "graph.h"

#include <cstring>

#include "cpu.h"

namespace assay::peers::ggml {
namespace {

constexpr size_t most_nodes = 64;

}  // namespace

Shape shape_of(const Tensor& tensor) {
  require(tensor.rank() <= GGML_MAX_DIMS, "more than four axes");
  Shape shape{1, 1, 1, 1};
  std::reverse_copy(tensor.shape().begin(), tensor.shape().end(), shape.begin());
  return shape;
}

Shape rows_of(const Tensor& tensor, int first) {
  first = std::max(first, 0);
  return {tensor.size(first, tensor.rank()), tensor.size(0, first), 1, 1};
}

ggml_type type_of(const Tensor& tensor) {
  const auto* format = std::ranges::find(block_formats, tensor.dtype(), &BlockFormat::dtype);
  if (format != std::end(block_formats)) return format->type;
  switch (tensor.dtype()) {
    case ASSAY_F32:
      return GGML_TYPE_F32;
    case ASSAY_F16:
      return GGML_TYPE_F16;
    case ASSAY_BF16:
      return GGML_TYPE_BF16;
    case ASSAY_S32:
      return GGML_TYPE_I32;
    default:
      throw plugin::Unsupported("a dtype that ggml lacks");
  }
}

Graph::Graph(const Call& call, int first_optional) : call_(call) {
  require_elements(call, first_optional);
  use_threads(std::max(1, call.threads()));
  const size_t bytes =
      most_nodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(most_nodes, false);
  context_.reset(ggml_init({.mem_size = bytes, .no_alloc = true}));
}

Node Graph::input(int index, const Shape& shape) {
  Node node = ggml_new_tensor(context(), type_of(call_.input(index)), GGML_MAX_DIMS, shape.data());
  bindings_.push_back({index, node});
  return node;
}

Node Graph::constant(ggml_type type, const Shape& shape, const void* data,
                     ggml_backend_buffer_type_t buffer_type) {
  Node node = ggml_new_tensor(context(), type, GGML_MAX_DIMS, shape.data());
  const size_t bytes = ggml_backend_buft_get_alloc_size(buffer_type, node);
  ggml_backend_buffer_t buffer =
      buffers_.emplace_back(ggml_backend_buft_alloc_buffer(buffer_type, bytes)).get();
  if (buffer == nullptr) throw std::bad_alloc();
  ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  ggml_backend_tensor_alloc(buffer, node, ggml_backend_buffer_get_base(buffer));
  ggml_backend_tensor_set(node, data, 0, ggml_nbytes(node));
  return node;
}

Node Graph::as_type(Node node, ggml_type type) const {
  return node->type == type ? node : ggml_cast(context(), node, type);
}

Node Graph::permuted(Node node, const Order& order) const {
  return ggml_permute(context(), node, order[0], order[1], order[2], order[3]);
}

Node Graph::with_bias_and_clamp(Node sums, const Shape& shape) {
  if (call_.input_count() > 2) {
    sums = ggml_add(context(), sums, as_type(weight(2, shape), sums->type));
  }
  const Limits limits = clamp_of(call_);
  if (std::isinf(limits.low) && std::isinf(limits.high)) return sums;
  return ggml_clamp(context(), sums, static_cast<float>(limits.low),
                    static_cast<float>(limits.high));
}

Graph Graph::finish(Node result) {
  result = as_type(result, type_of(call_.output()));
  bindings_.push_back({the_output, result->view_src != nullptr ? result->view_src : result});
  allocate(result);
  return std::move(*this);
}

Graph Graph::finish_with_state(Node result, Node state) {
  require(call_.output(1).size() > 0, "an empty state");
  result = ggml_cont(context(), result);
  state = ggml_cont(context(), state);
  bindings_.push_back({the_output, result});
  bindings_.push_back({the_new_state, state});
  allocate(result, state);
  return std::move(*this);
}

void Graph::allocate(Node result, Node state) {
  if (ggml_nelements(result) != call_.output().size()) {
    throw std::logic_error("the graph's result has another size than the output");
  }
  graph_ = ggml_new_graph_custom(context(), most_nodes, false);
  ggml_build_forward_expand(graph_, result);
  if (state != nullptr) ggml_build_forward_expand(graph_, state);
  for (int i = 0; i < ggml_graph_n_nodes(graph_); ++i) {
    require(ggml_backend_supports_op(cpu(), ggml_graph_node(graph_, i)), "ggml refuses an op");
  }
  // The call's tensors get room too, which is never touched.
  if (!buffers_.emplace_back(ggml_backend_alloc_ctx_tensors(context(), cpu()))) {
    throw std::bad_alloc();
  }
}

Tensor Graph::tensor_of(const Call& call, const Binding& binding) {
  if (binding.index == the_new_state) return call.output(1);
  return binding.index == the_output ? call.output() : call.input(binding.index);
}

void Graph::follow(const Call& call) {
  for (const Binding& binding : bindings_) {
    char* data = tensor_of(call, binding).data<char>();
    if (binding.node->data == data) continue;
    binding.node->data = data;
    for (Node node = ggml_get_first_tensor(context()); node != nullptr;
         node = ggml_get_next_tensor(context(), node)) {
      if (node->view_src == binding.node) node->data = data + node->view_offs;
    }
  }
}

void Graph::run(const Call& call) {
  follow(call);
  const ggml_status status = ggml_backend_graph_compute(cpu(), graph_);
  if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
}

Node ReorderedGraph::in_our_order(Node node, const Order& order) const {
  Order back{};
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) back[order[axis]] = axis;
  return permuted(node, back);
}

Node ReorderedGraph::reordered_input(int index, const Order& order) {
  const Tensor tensor = prepared_call().input(index);
  const Shape ours = shape_of(tensor);
  Shape moved{};
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) moved[order[axis]] = ours[axis];
  Node node = ggml_new_tensor(context(), type_of(tensor), GGML_MAX_DIMS, moved.data());
  copies_.push_back({index, in_our_order(node, order)});
  return node;
}

ReorderedGraph ReorderedGraph::finish(Node result, const Order& order) {
  const Call& call = prepared_call();
  result = as_type(result, type_of(call.output()));
  copies_.push_back({the_output, in_our_order(result, order)});
  allocate(result);
  const auto is_constant = [&](const Binding& each) {
    return tensor_of(call, each).raw().constant;
  };
  for (const Binding& binding : copies_) {
    if (is_constant(binding)) copy(call, binding);
  }
  std::erase_if(copies_, is_constant);
  return std::move(*this);
}

void ReorderedGraph::copy(const Call& call, const Binding& binding) {
  const ggml_tensor& view = *binding.node;
  const size_t bytes = ggml_element_size(&view);
  char* ours = tensor_of(call, binding).data<char>();
  for (int64_t row = 0; row < ggml_nrows(&view); ++row) {
    const int64_t plane = row / view.ne[1];
    char* theirs = static_cast<char*>(view.data) + row % view.ne[1] * view.nb[1] +
                   plane % view.ne[2] * view.nb[2] + plane / view.ne[2] * view.nb[3];
    for (int64_t column = 0; column < view.ne[0]; ++column, ours += bytes, theirs += view.nb[0]) {
      if (binding.index == the_output) {
        std::memcpy(ours, theirs, bytes);
      } else {
        std::memcpy(theirs, ours, bytes);
      }
    }
  }
}

void ReorderedGraph::load(const Call& call) const {
  for (const Binding& binding : copies_) {
    if (binding.index != the_output) copy(call, binding);
  }
}

void ReorderedGraph::store(const Call& call) const { copy(call, copies_.back()); }

}  // namespace assay::peers::ggml
