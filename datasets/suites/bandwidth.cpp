// The benchmark suite `bandwidth`: ops that memory limits, on tensors of about 256 MiB.
#include "datasets/suites/models.h"

namespace assay {
namespace {

void add_elementwise(Suite& suite, const Dataset& tensors) {
  suite.add("add {x} {x}", tensors);
  suite.add("mul f32:8192x8192 f32:8192");
  suite.add("{op} f32:8192x8192", axis("op", {"relu", "sigmoid", "gelu"}));
  suite.add("sigmoid f16:8192x16384");
  suite.add("sigmoid qasymm8@0.05,128:16384x16384 out=qasymm8@0.00390625,0");
  suite.add("cast f32:8192x8192 out=f16");
  suite.add("quantize f32:8192x8192 out=qasymm8@0.01,128");
  suite.add("dequantize qasymm8@0.01,128:8192x8192");
}

void add_reductions(Suite& suite, const Dataset& tensors) {
  const Dataset axes = axis("axis", {0, 1});
  suite.add("reduce_sum {x} axes={axis}", tensors * axes);
  suite.add("reduce_prod f32:8192x8192 axes={axis}", axes);
  suite.add("reduce_max f32:8191x8193 axes={axis}", axes);
  suite.add("reduce_sum f32:8192x8192");
  suite.add("arg_max f32:8192x8192 axis={axis}", axes);
}

void add_movement(Suite& suite) {
  suite.add("gather f32:8192x8192 s32:8192 axis={axis}", axis("axis", {0, 1}));
  suite.add("strided_slice f32:8192x8192 begin=0,0 end=8192,8192 strides=1,2");
  suite.add("strided_slice f32:8192x8192 begin=1,1 end=8191,8191");
  suite.add("concat f32:8192x4096 f32:8192x4096 axis=1");
  suite.add("pad f32:8192x8192 before=1,1 after=1,1");
  suite.add("transpose f32:8192x8192");
}

void add_norms(Suite& suite) {
  suite.add("softmax {x}", axis("x", {"f32:8192x8192", "f32:131072x512", "f16:32768x4096"}));
  suite.add("layer_norm {dtype}:{rows}x{n} {dtype}:{n} {dtype}:{n}",
            zip(zip(axis("dtype", {"f32", "f32", "f16"}), axis("rows", {8192, 87040, 32768})),
                axis("n", {8192, 768, 4096})));
}

}  // namespace

void bandwidth(Suite& suite) {
  const Dataset tensors =
      axis("x", {"f32:8192x8192", "f16:8192x16384", "qasymm8@0.02,128:16384x16384"});
  add_elementwise(suite, tensors);
  add_reductions(suite, tensors);
  add_movement(suite);
  add_norms(suite);
}

}  // namespace assay
