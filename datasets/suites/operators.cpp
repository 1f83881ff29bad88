// Benchmarks of single ops, at sizes that an emulator can finish.
#include "datasets/suites/models.h"

namespace assay {

void quick(Suite& suite) {
  for (const char* line : {
           "matmul f32:192x192 f32:192x192",
           "fully_connected qasymm8@0.05,128:64x512 qasymm8@0.01,128:256x512 s32:256",
           "conv2d f32:1x28x28x32 f32:32x3x3x32 f32:32 pad=1",
           "depthwise_conv2d f32:1x56x56x64 f32:1x3x3x64 f32:64 pad=1",
           "max_pool2d f32:1x112x112x64 window=3 stride=2 pad=1",
           "add f32:1024x1024 f32:1024x1024",
           "relu f32:1024x1024",
           "reduce_sum f32:1024x1024 axes=1",
           "softmax f32:256x1000",
           "layer_norm f32:256x768 f32:768 f32:768",
           "transpose f32:1024x1024",
           "gather f32:4096x256 s32:2048 axis=0",
       }) {
    suite.add(line);
  }
}

void operators(Suite& suite) {
  const Dataset real = axis("t", {"f32", "f16", "bf16"});
  const Dataset quantized = axis("t", {"qasymm8@0.05,128", "qasymm8_signed@0.05,-3"});
  const Dataset both = real + quantized;
  const Dataset with_s32 = both + axis("t", {"s32"});
  const auto ops = [](const std::vector<std::string>& names) { return axis("op", names); };

  for (const char* line : {
           "gather {t}:4096x256 s32:2048 axis=0",
           "strided_slice {t}:1024x1024 begin=0,0 end=1024,1024 strides=1,2",
           "transpose {t}:1024x1024",
           "concat {t}:1024x512 {t}:1024x512 axis=1",
           "pad {t}:1x112x112x64 before=0,1,1,0 after=0,1,1,0",
           "tile {t}:256x512 repeats=4,2",
           "depth_to_space {t}:1x56x56x256 block=2",
           "space_to_depth {t}:1x112x112x64 block=2",
           "select bool:1024x1024 {t}:1024x1024 {t}:1024x1024",
           "top_k {t}:256x1000 k=5",
       }) {
    suite.add(line, with_s32);
  }
  suite.add("{op} {t}:1024x1024 axes={axis}", ops({"reduce_sum", "reduce_sum_square", "reduce_mean",
                                                   "reduce_prod", "reduce_min", "reduce_max"}) *
                                                  with_s32 * axis("axis", {0, 1}));
  suite.add("{op} {t}:1024x1024 axis={axis}",
            ops({"arg_min", "arg_max"}) * with_s32 * axis("axis", {0, 1}));
  suite.add("{op} {t}:512x1024 {t}:512x1024",
            ops({"add", "sub", "mul", "div", "min", "max", "squared_difference", "equal", "less",
                 "greater"}) *
                    with_s32 +
                ops({"pow", "prelu"}) * real);
  suite.add("{op} {t}:512x1024",
            ops({"abs",        "neg",   "relu", "clamp",    "leaky_relu", "elu", "sigmoid", "tanh",
                 "hard_swish", "silu",  "gelu", "softplus", "exp",        "log", "sqrt",    "rsqrt",
                 "erf",        "floor", "ceil", "round",    "sin",        "cos"}) *
                both);
  suite.add("cast {t}:512x1024 out=f32",
            filter(with_s32, [](const Row& row) { return row["t"] != "f32"; }));
  suite.add("cast f32:512x1024 out=f16");
  suite.add("quantize f32:512x1024 out={t}", quantized);
  suite.add("dequantize {t}:512x1024", quantized);

  const Dataset with_bias = zip(both, axis("bias", {"f32", "f16", "bf16", "s32", "s32"}));
  for (const char* line : {
           "matmul {t}:256x256 {t}:256x256",
           "fully_connected {t}:64x512 {t}:512x512 {bias}:512",
           "conv2d {t}:1x28x28x64 {t}:64x3x3x64 {bias}:64 pad=1",
           "conv2d_transpose {t}:1x28x28x64 {t}:32x2x2x64 {bias}:32 stride=2",
           "depthwise_conv2d {t}:1x56x56x128 {t}:1x3x3x128 {bias}:128 pad=1",
           "max_pool2d {t}:1x112x112x64 window=3 stride=2 pad=1",
           "avg_pool2d {t}:1x112x112x64 window=3 stride=2 pad=1",
           "resize {t}:1x56x56x64 sizes=112,112 mode=linear",
           "softmax {t}:256x1000",
           "log_softmax {t}:256x1000",
       }) {
    suite.add(line, with_bias);
  }
  for (const char* line : {
           "layer_norm {t}:512x768 {t}:768 {t}:768",
           "rms_norm {t}:512x768 {t}:768",
           "instance_norm {t}:1x56x56x128 {t}:128 {t}:128",
           "batch_norm {t}:1x56x56x128 {t}:128 {t}:128 {t}:128 {t}:128",
           "l2_normalize {t}:512x768",
           "lrn {t}:1x28x28x192 size=5",
           "attention {t}:1x8x128x64 {t}:1x8x128x64 {t}:1x8x128x64",
           "roi_align {t}:1x38x50x64 {t}:64x4 s32:64 output_height=7 output_width=7 "
           "sampling_ratio=2",
       }) {
    suite.add(line, real);
  }
  suite.add("compute_anchors f32:9x4 height=38 width=50");
  suite.add("bbox_transform f32:300x4 f32:300x324 s32:300 f32:1x2=600,800");
  suite.add("box_nms_limit f32:100x21 f32:100x84 s32:100");
  suite.add("generate_proposals f32:1x38x50x9 f32:1x38x50x36 f32:9x4 f32:1x2=600,800");
}

}  // namespace assay
