// The benchmark suite `matmul`: the heavy kernels at sizes that can fill a GPU.
#include "datasets/suites/models.h"

namespace assay {

void large_products(Suite& suite) {
  const Dataset floats = axis("a", {"f32", "f16", "bf16"}) * axis("b", {"{a}"});
  const Dataset q8 = zip(axis("a", {"qasymm8@0.02,117", "qasymm8_signed@0.02,-11"}),
                         axis("b", {"qasymm8@0.004,139", "qasymm8_signed@0.004,0"}));
  suite.add("matmul {a}:{n}x{n} {b}:{n}x{n}", (floats + q8) * axis("n", {1024, 4096}));
  // Sizes that no tile divides, the other layouts, and a vector.
  suite.add("matmul {operands}",
            axis("a", {"f32", "f16"}) *
                axis("operands",
                     {"{a}:1001x1003 {a}:1003x999", "{a}:2048x2048 {a}:2048x2048 transpose_a=true",
                      "{a}:2048x2048 {a}:2048x2048 transpose_b=true", "{a}:1x4096 {a}:4096x4096"}));
  suite.add("attention f16:{shape} f16:{shape} f16:{shape} causal={causal}",
            axis("shape", {"4x16x2048x64", "4x16x2048x128"}) * axis("causal", {"false", "true"}));
  suite.add("conv2d f32:32x56x56x128 f32:128x3x3x128 pad=1");
  suite.add("depthwise_conv2d f32:32x56x56x128 f32:1x3x3x128 pad=1");
  suite.add("max_pool2d f32:32x56x56x128 window=3 stride=2 pad=1");
}

}  // namespace assay
