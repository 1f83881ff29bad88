// The convolutions and pooling.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

// From NHWC to ggml's NCHW, and back.
constexpr Order planar{2, 0, 1, 3};
constexpr Order interleaved{1, 2, 0, 3};

struct Pair {
  int height;
  int width;
};

Pair pair_of(std::span<const int64_t> values) {
  return {static_cast<int>(values[0]), static_cast<int>(values[1])};
}

// ggml's ops pad both ends of an axis alike. Where ours differ, a pad op comes first.
class Padding {
 public:
  explicit Padding(const Call& call)
      : before_(pair_of(call.integers("pad"))), after_(pair_of(call.integers("pad").last(2))) {}

  bool is_even() const { return before_.height == after_.height && before_.width == after_.width; }
  Pair by_the_op() const { return is_even() ? before_ : Pair{0, 0}; }

  Node before_the_op(const Graph& graph, Node image, bool is_planar) const {
    if (is_even()) return image;
    if (is_planar) {
      return ggml_pad_ext(graph.context(), image, before_.width, after_.width, before_.height,
                          after_.height, 0, 0, 0, 0);
    }
    return ggml_pad_ext(graph.context(), image, 0, 0, before_.width, after_.width, before_.height,
                        after_.height, 0, 0);
  }

 private:
  Pair before_;
  Pair after_;
};

template <typename Convolve>
Node convolved(const Graph& graph, const Call& call, Convolve convolve, Node w, Node x) {
  const Pair stride = pair_of(call.integers("stride"));
  const Pair pad = Padding(call).by_the_op();
  const Pair dilation = pair_of(call.integers("dilation"));
  return convolve(graph.context(), w, x, stride.width, stride.height, pad.width, pad.height,
                  dilation.width, dilation.height);
}

ReorderedGraph conv2d(const Call& call) {
  require_uniform(call, f32 | f16);
  require(call.integer("groups") == 1, "groups");
  ReorderedGraph graph(call);
  Node x = graph.as_type(graph.reordered_input(0, planar), GGML_TYPE_F32);
  x = Padding(call).before_the_op(graph, x, /*is_planar=*/true);
  Node sums = convolved(graph, call, ggml_conv_2d_direct, graph.reordered_input(1, planar), x);
  return graph.finish(graph.with_bias_and_clamp(sums, {1, 1, sums->ne[2], 1}), planar);
}

// This op also takes NHWC, which it recognizes by the strides, and then gives NHWC.
Graph depthwise_conv2d(const Call& call) {
  require_uniform(call, f32);
  const int64_t channels = call.input(0).dim(3);
  require(call.output().dim(3) == channels, "a multiplier");
  require(channels == 1 || call.input(0).dim(2) > 1, "the strides of one column look planar");
  Graph graph(call);
  Node x = Padding(call).before_the_op(graph, graph.input(0), /*is_planar=*/false);
  Node w = graph.permuted(graph.weight(1, shape_of(call.input(1))), {3, 0, 1, 2});
  Node sums = convolved(graph, call, ggml_conv_2d_dw_direct, w, graph.permuted(x, planar));
  return graph.finish(
      graph.with_bias_and_clamp(graph.permuted(sums, interleaved), {channels, 1, 1, 1}));
}

ReorderedGraph pool(const Call& call) {
  require_uniform(call, f32);
  const Pair dilation = pair_of(call.integers("dilation"));
  require(dilation.height == 1 && dilation.width == 1, "dilation");
  const Padding padding(call);
  require(padding.is_even() && !overhangs(call), "uneven padding");
  const bool averages = call.op() == "avg_pool2d";
  require(!averages || !has_padding(call) || call.flag("count_include_pad"),
          "the divisor always counts padding");
  const Pair window = pair_of(call.integers("window"));
  const Pair stride = pair_of(call.integers("stride"));
  const Pair pad = padding.by_the_op();
  ReorderedGraph graph(call);
  Node y = ggml_pool_2d(graph.context(), graph.reordered_input(0, planar),
                        averages ? GGML_OP_POOL_AVG : GGML_OP_POOL_MAX, window.width, window.height,
                        stride.width, stride.height, static_cast<float>(pad.width),
                        static_cast<float>(pad.height));
  return graph.finish(y, planar);
}

}  // namespace

void add_images(Plugin& plugin) {
  add_kernel(plugin, "conv2d", f32 | f16, conv2d);
  add_kernel(plugin, "depthwise_conv2d", f32, depthwise_conv2d);
  add_kernel(plugin, "max_pool2d", f32, pool);
  add_kernel(plugin, "avg_pool2d", f32, pool);
}

}  // namespace assay::peers::ggml
