#include "datasets/suite.h"

#include <iterator>

#include "datasets/suites/families.h"
#include "datasets/suites/models.h"

namespace assay {
namespace {

std::vector<Family> families() {
  return {
      movement_family(), convert_family(),       reduce_family(),      binary_family(),
      unary_family(),    matmul_family(),        convolution_family(), pooling_family(),
      softmax_family(),  normalization_family(), image_family(),       proposals_family(),
  };
}

// The first `tiers` of smoke, precommit and nightly.
std::function<void(Suite&)> validation_suite(int tiers) {
  return [tiers](Suite& suite) {
    for (const Family& family : families()) {
      family.smoke(suite);
      if (tiers > 1) family.precommit(suite);
      if (tiers > 2) family.nightly(suite);
    }
  };
}

std::function<void(Suite&)> at_batch(void (*model)(Suite&, int64_t), int64_t batch) {
  return [model, batch](Suite& suite) { model(suite, batch); };
}

}  // namespace

void Suite::add(std::string_view pattern, const Dataset& dataset) {
  for (std::string& line : assay::lines(pattern, dataset)) lines_.push_back(std::move(line));
}

std::vector<NamedSuite> built_in_suites(const Catalogue&) {
  return {
      {"smoke", "every op and dtype once", validation_suite(1)},
      {"precommit", "smoke, and cases for every fault class", validation_suite(2)},
      {"nightly", "precommit, every 16-bit value, offsets past 2^31, and three Arm cores",
       validation_suite(3)},
      {"quick", "a dozen common ops at modest sizes, for a first benchmark", quick},
      {"operators", "every op in its usual dtypes, at modest sizes", operators},
      {"resnet50", "ResNet-50 v1.5 on one 224x224 image", at_batch(resnet50, 1)},
      {"resnet50_batch32", "the same on 32 images", at_batch(resnet50, 32)},
      {"mobilenet_v2", "MobileNetV2 on one 224x224 image, in f32 and quantized",
       at_batch(mobilenet_v2, 1)},
      {"mobilenet_v2_batch32", "the same on 32 images", at_batch(mobilenet_v2, 32)},
      {"bert_base", "BERT-base on 128 tokens", bert_base},
      {"llama_block", "a Llama-style decoder block in f16: 512 tokens, then one", llama_block},
      {"faster_rcnn", "Faster R-CNN's proposal stage on a 600x800 image", faster_rcnn},
      {"matmul", "large products, attention and windows, for a GPU", large_products},
      {"bandwidth", "ops that memory limits, on tensors of 256 MiB", bandwidth},
  };
}

}  // namespace assay
