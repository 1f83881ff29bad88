#include "datasets/suites/layers.h"

#include <assay/axes.h>

namespace assay {
namespace {

Dataset quantized(const std::vector<std::string>& inputs, const std::vector<std::string>& weights) {
  return zip(axis("dtype", inputs), axis("weights", weights)) * axis("bias", {"s32"});
}

}  // namespace

Dataset layer_dtypes() {
  return floats() * axis("weights", {"{dtype}"}) * axis("bias", {"{dtype}"}) +
         quantized({"qasymm8@0.02,117", "qasymm8_signed@0.02,-9"},
                   {"qasymm8@0.004,139", "qasymm8_signed@0.004,5"});
}

Dataset symmetric_weights() {
  return quantized({"qasymm8@0.02,117", "qasymm8_signed@0.02,-9", "qasymm8_signed@0.02,14"},
                   {"qsymm8@0.002..0.006", "qsymm8@0.006..0.002", "qsymm8@0.004"});
}

Dataset lopsided_weights() {
  return quantized({"qasymm8@0.02,0", "qasymm8@0.02,255", "qasymm8@0.02,0",
                    "qasymm8_signed@0.02,-128", "qasymm8_signed@0.02,127", "qasymm8_signed@0.02,0"},
                   {"qasymm8@0.004,0", "qasymm8@0.004,0", "qsymm8@0.002..0.006",
                    "qsymm8@0.002..0.006", "qasymm8_signed@0.004,-128", "qasymm8_signed@0.004,0"});
}

Dataset clamps() { return axis("clamp", {"-inf,inf", "0,inf", "0,6", "-0.7,0.3"}); }

Dataset requantizations() {
  const Dataset layers =
      zip(quantized({"qasymm8@0.5,117", "qasymm8_signed@0.5,-9", "qasymm8_signed@0.5,3"},
                    {"qasymm8@0.25,139", "qasymm8_signed@0.25,0", "qsymm8@0.125..0.5"}),
          axis("q", {"qasymm8", "qasymm8_signed", "qasymm8_signed"}));
  // The last three put results past 2^15 steps.
  return layers * zip(axis("out", {"{q}@0.09,100", "{q}@0.25,64", "{q}@3,40", "{q}@32,100",
                                   "{q}@900,7", "{q}@0.13,90", "{q}@0.13,20", "{q}@0.004,60"}),
                      axis("fill", {"exact", "exact", "uniform", "uniform", "positive", "uniform",
                                    "positive", "uniform"}));
}

}  // namespace assay
