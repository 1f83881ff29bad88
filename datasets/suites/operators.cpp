// Benchmarks of single ops, at sizes that an emulator can finish.
#include <assay/schema.h>

#include <algorithm>

#include "datasets/suites/members.h"
#include "datasets/suites/models.h"

namespace assay {
namespace {

// The axes "dtype" and "bias", for those of the usual dtypes that the op declares.
Dataset benchmark_dtypes(const Op& op) {
  const std::pair<DType, const char*> usual[] = {{DType::f32, "f32"},
                                                 {DType::f16, "f16"},
                                                 {DType::bf16, "bf16"},
                                                 {DType::qasymm8, "qasymm8@0.05,128"},
                                                 {DType::qasymm8_signed, "qasymm8_signed@0.05,-3"},
                                                 {DType::s32, "s32"}};
  Dataset dataset;
  for (const auto& [dtype, text] : usual) {
    if (!op.dtypes.contains(dtype)) continue;
    dataset = dataset + axis("dtype", {text}) * axis("bias", {is_float(dtype) ? text : "s32"});
  }
  return dataset;
}

std::vector<std::string> benchmark_patterns(const Op& op, const std::vector<Family>& families) {
  const auto family = std::ranges::find(families, op.family, &Family::name);
  return op.benchmarks.empty() && family != families.end() ? family->benchmarks : op.benchmarks;
}

void add_benchmarks(Suite& suite, const Op& op, const std::vector<Family>& families) {
  // A benchmark takes the default parameters, if the op has them all.
  const std::string params = has_required_param(op.params) ? op.hints.usual_params : "";
  const Dataset once = axis("op", {op_with(op, params)});
  const size_t lines_before = suite.lines().size();
  for (const std::string& pattern : benchmark_patterns(op, families)) {
    const bool for_each_dtype = pattern.find("{dtype}") != std::string::npos;
    suite.add(pattern, for_each_dtype ? once * benchmark_dtypes(op) : once);
  }
  if (suite.lines().size() == lines_before) suite.add(op.example);
}

}  // namespace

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

void operators(Suite& suite, const Catalogue& catalogue) {
  const std::vector<Family> families = families_of(catalogue);
  for (const Op& op : catalogue.ops()) add_benchmarks(suite, op, families);
}

}  // namespace assay
