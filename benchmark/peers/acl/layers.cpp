// fully_connected, matmul, the convolutions and pooling.
#include <arm_compute/function_info/MatMulInfo.h>
#include <arm_compute/runtime/NEON/functions/NEDeconvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFullyConnectedLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConv2d.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEMatMul.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/NEON/functions/NEWinogradConvolutionLayer.h>

#include "function.h"

namespace assay::peers::acl {
namespace {

constexpr arm::DataLayout nhwc = arm::DataLayout::NHWC;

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

// A product that reads the image through pointers, without unfolding it first.
Function indirect_convolution(const Call& call) {
  require(call.integer("groups") == 1, "groups");
  Function f = layer(call, nhwc);
  const arm::Conv2dInfo info(pad_and_stride(call), size_of(call, "dilation"), fused_clamp(call),
                             /*enable_fast_math=*/false, /*num_groups=*/1);
  return f.configure<arm::NEGEMMConv2d>(f.input(0), f.input(1), f.input(2), f.output(), info);
}

// The library also transforms other filters, in ways that no word of a contract describes.
void require_3x3(const Call& call) {
  const Tensor w = call.input(1);
  require(w.dim(1) == 3 && w.dim(2) == 3, "Winograd's method for a filter other than 3x3");
}

Function winograd_convolution(const Call& call) {
  require_uniform(call, f32);
  require_3x3(call);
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
  // The library says that it does not support this, but its own check misses an uneven padding.
  const auto pad = call.integers("pad");
  const Tensor w = call.input(1);
  require(std::max(pad[0], pad[2]) < w.dim(1) && std::max(pad[1], pad[3]) < w.dim(2),
          "a padding as large as the filter");
  require_undilated(call);
  Function f = layer(call, nhwc);
  return f.configure<arm::NEDeconvolutionLayer>(f.input(0), f.input(1), f.input(2), f.output(),
                                                pad_and_stride(call));
}

// NEDeconvolutionLayer chooses its method by itself, and has no setting that rules this one out.
bool transposes_by_winograd(const Call& call) {
  constexpr int64_t fewest_channels = 16;
  const Tensor x = call.input(0), w = call.input(1);
  if (x.dtype() != ASSAY_F32 || x.dim(3) < fewest_channels) return false;
  const int64_t shorter = std::min(w.dim(1), w.dim(2));
  const int64_t longer = std::max(w.dim(1), w.dim(2));
  if (longer == 3 || longer == 5) return shorter == 1 || shorter == longer;
  return longer == 7 && shorter == 1;
}

Function gemm_transposed_convolution(const Call& call) {
  require(!transposes_by_winograd(call), "the library would take Winograd's method");
  return transposed_convolution(call);
}

Function winograd_transposed_convolution(const Call& call) {
  require(transposes_by_winograd(call), "the library would not take Winograd's method");
  require_3x3(call);
  return transposed_convolution(call);
}

Function fully_connected(const Call& call) {
  require(!call.input(1).per_channel(), "per-channel weights");
  Function f = layer(call, arm::DataLayout::NCHW);
  arm::FullyConnectedLayerInfo info;
  info.activation_info = fused_clamp(call);
  return f.configure<arm::NEFullyConnectedLayer>(f.input(0), f.input(1), f.input(2), f.output(),
                                                 info);
}

// Since b is not constant, the library packs it in every run.
Function matmul(const Call& call) {
  require_uniform(call, f32 | q8);
  const Tensor a = call.input(0), b = call.input(1), y = call.output();
  const bool transposes_a = call.flag("transpose_a");
  const int64_t batches = b.size(0, b.rank() - 2), all = y.size(0, y.rank() - 2);
  // It does not broadcast, but with a single b all of a's batches are just more rows.
  require(a.size(0, a.rank() - 2) == all && (batches == all || (batches == 1 && !transposes_a)),
          "this broadcast of the batches");
  const auto batched = [&](const Tensor& tensor) {
    return Shape{batches, tensor.size(0, tensor.rank() - 1) / batches, tensor.dim(-1)};
  };
  Function f(call);
  const auto varying = [&](int index) {
    arm::ITensor* tensor = f.input(index, batched(call.input(index)));
    tensor->info()->set_are_values_constant(false);
    return tensor;
  };
  const arm::MatMulInfo info =
      arm::MatMulInfo().adj_lhs(transposes_a).adj_rhs(call.flag("transpose_b"));
  return f.configure<arm::NEMatMul>(varying(0), varying(1), f.output(batched(y)), info,
                                    arm::CpuMatMulSettings());
}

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

// It takes F(2x2, 3x3) for the smallest images.
plugin::Description winograd_needs(const std::string& /*op*/, uint32_t /*kind*/) {
  return {.contract = "algorithm=winograd2,winograd4"};
}

}  // namespace

void add_layers(Plugin& plugin) {
  add_kernel(plugin, "conv2d", f32 | q8, gemm_convolution);
  add_by_kind(plugin, "conv2d", f32 | q8, needs, indirect_convolution, "_indirect");
  add_by_kind(plugin, "conv2d", f32, winograd_needs, winograd_convolution, "_winograd");
  add_kernel(plugin, "depthwise_conv2d", f32 | q8, depthwise_convolution);
  add_kernel(plugin, "conv2d_transpose", f32 | q8, gemm_transposed_convolution);
  add_by_kind(plugin, "conv2d_transpose", f32, winograd_needs, winograd_transposed_convolution,
              "_winograd");
  add_kernel(plugin, "fully_connected", f32 | q8, fully_connected);
  add_kernel(plugin, "matmul", f32 | q8, matmul);
  add_kernel(plugin, "max_pool2d", f32 | q8,
             [](const Call& call) { return pooling(call, arm::PoolingType::MAX); });
  add_kernel(plugin, "avg_pool2d", f32 | q8,
             [](const Call& call) { return pooling(call, arm::PoolingType::AVG); });
}

}  // namespace assay::peers::acl
