// fully_connected, matmul, the convolutions and pooling.
#include <arm_compute/runtime/NEON/functions/NEDeconvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFullyConnectedLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/NEON/functions/NEWinogradConvolutionLayer.h>

#include "function.h"

namespace assay::peers::acl {
namespace {

constexpr arm::DataLayout nhwc = arm::DataLayout::NHWC;

// Along each axis the transforms of F(4, 3) turn 3 terms into up to 48 before they cancel, and the
// sums are over a ninth of the direct form's terms: (48 / 3)^2 / 9 is 28, doubled for the
// transforms' own roundings.
constexpr double winograd_slack = 64;

arm::Size2D size_of(const Call& call, const char* name) {
  return arm::Size2D(call.integers(name)[1], call.integers(name)[0]);
}

arm::PadStrideInfo pad_and_stride(const Call& call, int64_t bottom, int64_t right) {
  const auto pad = call.integers("pad");
  const arm::Size2D stride = size_of(call, "stride");
  return arm::PadStrideInfo(stride.width, stride.height, pad[1], right, pad[0], bottom,
                            arm::DimensionRoundingType::FLOOR);
}

arm::PadStrideInfo pad_and_stride(const Call& call) {
  return pad_and_stride(call, call.integers("pad")[2], call.integers("pad")[3]);
}

arm::ActivationLayerInfo fused_clamp(const Call& call) {
  return activation_for(clamp_of(call), call.output());
}

void require_undilated(const Call& call) {
  require(size_of(call, "dilation").area() == 1, "dilation");
}

Function layer(const Call& call, arm::DataLayout layout) {
  require_layer(call, f32 | q8);
  const Tensor w = call.input(1);
  require(
      w.per_channel() || (w.dtype() == ASSAY_QASYMM8) == (call.input(0).dtype() == ASSAY_QASYMM8),
      "weights of the other sign than the input");
  return Function(call, layout);
}

Function gemm_convolution(const Call& call) {
  require(call.integer("groups") == 1, "groups");
  Function f = layer(call, nhwc);
  return f.configure<arm::NEGEMMConvolutionLayer>(f.input(0), f.input(1), f.input(2), f.output(),
                                                  pad_and_stride(call), arm::WeightsInfo(),
                                                  size_of(call, "dilation"), fused_clamp(call));
}

Function winograd_convolution(const Call& call) {
  require(call.integer("groups") == 1, "groups");
  require_undilated(call);
  Function f(call, nhwc);
  return f.configure<arm::NEWinogradConvolutionLayer>(
      f.input(0), f.input(1), f.input(2), f.output(), pad_and_stride(call), fused_clamp(call));
}

Function depthwise_convolution(const Call& call) {
  Function f = layer(call, nhwc);
  const auto multiplier = static_cast<unsigned>(call.output().dim(3) / call.input(0).dim(3));
  return f.configure<arm::NEDepthwiseConvolutionLayer>(
      f.input(0), f.input(1), f.input(2), f.output(), pad_and_stride(call), multiplier,
      fused_clamp(call), size_of(call, "dilation"));
}

Function transposed_convolution(const Call& call) {
  const arm::Size2D extra = size_of(call, "output_pad");
  require(call.integer("groups") == 1 && extra.width + extra.height == 0, "groups or output_pad");
  require(!fused_clamp(call).enabled(), "clamp");
  require_undilated(call);
  Function f = layer(call, nhwc);
  return f.configure<arm::NEDeconvolutionLayer>(f.input(0), f.input(1), f.input(2), f.output(),
                                                pad_and_stride(call));
}

Function fully_connected(const Call& call) {
  require(!call.input(1).per_channel(), "per-channel weights");
  Function f = layer(call, arm::DataLayout::NCHW);
  arm::FullyConnectedLayerInfo info;
  info.activation_info = fused_clamp(call);
  return f.configure<arm::NEFullyConnectedLayer>(f.input(0), f.input(1), f.input(2), f.output(),
                                                 info);
}

// The library's fast products pack b once and keep it. Since b is not constant, each run configures
// the layer anew, and packing is timed.
class Matmul {
 public:
  explicit Matmul(const Call& call) {
    require_uniform(call, f32 | q8);
    require(!call.flag("transpose_a"), "transpose_a");
    const Tensor a = call.input(0), b = call.input(1), y = call.output();
    const int64_t batches = b.size(0, b.rank() - 2), all = y.size(0, y.rank() - 2);
    require(a.size(0, a.rank() - 2) == all && (batches == all || batches == 1),
            "this broadcast of the batches");
    require(batches <= 4096, "too many batches to configure a layer for each");
    const int64_t rows = y.size(0, y.rank() - 1) / batches;
    arm::FullyConnectedLayerInfo info;
    info.transpose_weights = call.flag("transpose_b");
    for (int64_t batch = 0; batch < batches; ++batch) {
      Function f(call);
      products_.push_back(f.configure<arm::NEFullyConnectedLayer>(
          f.input(0, {rows, a.dim(-1)}, batch), f.input(1, {b.dim(-2), b.dim(-1)}, batch),
          f.input(2), f.output({rows, y.dim(-1)}, batch), info));
    }
  }

  void load(const Call& call) const {
    for (const Function& product : products_) product.load(call);
  }
  void run(const Call& call) {
    for (Function& product : products_) {
      product.reconfigure();
      product.run(call);
    }
  }
  void store(const Call& call) const {
    for (const Function& product : products_) product.store(call);
  }

 private:
  std::vector<Function> products_;
};

Function pooling(const Call& call, arm::PoolingType type) {
  require_uniform(call, f32 | q8);
  require_undilated(call);
  const bool counts_padding = type == arm::PoolingType::AVG && call.flag("count_include_pad");
  require(!counts_padding || !overhangs(call), "a window past the padding");
  const auto [bottom, right] = pooling_end_padding(call);
  const arm::PoolingLayerInfo info(type, size_of(call, "window"), nhwc,
                                   pad_and_stride(call, bottom, right), !counts_padding);
  Function f(call, nhwc);
  return f.configure<arm::NEPoolingLayer>(f.input(0), f.output(), info);
}

}  // namespace

void add_layers(Plugin& plugin) {
  add_kernel(plugin, "conv2d", f32 | q8, gemm_convolution);
  const auto add_winograd = [&](const char* name, const char* op, auto prepare) {
    plugin.add({.name = name,
                .op = op,
                .dtypes = f32,
                .traits = ASSAY_FINITE_ONLY,
                .slack = winograd_slack},
               [=](const Call& call) {
                 require_uniform(call, f32);
                 return prepare(call);
               });
  };
  add_winograd("conv2d_winograd_f32", "conv2d", winograd_convolution);
  // This layer chooses Winograd's method by itself.
  add_winograd("conv2d_transpose_f32", "conv2d_transpose", transposed_convolution);
  add_kernel(plugin, "depthwise_conv2d", f32 | q8, depthwise_convolution);
  add_kernel(plugin, "conv2d_transpose", q8, transposed_convolution);
  add_kernel(plugin, "fully_connected", f32 | q8, fully_connected);
  add_by_kind(plugin, "matmul", f32 | q8, needs, [](const Call& call) { return Matmul(call); });
  add_kernel(plugin, "max_pool2d", f32 | q8,
             [](const Call& call) { return pooling(call, arm::PoolingType::MAX); });
  add_kernel(plugin, "avg_pool2d", f32 | q8,
             [](const Call& call) { return pooling(call, arm::PoolingType::AVG); });
}

}  // namespace assay::peers::acl
