#include "datasets/suite.h"

#include <set>

#include "datasets/suites/families.h"
#include "datasets/suites/models.h"
#include "datasets/suites/quantized_models.h"

namespace assay {
namespace {

enum class Tier : uint8_t { smoke, precommit, nightly };

// An op for which no family has a case gets its example.
void add_examples(Suite& suite, const Catalogue& catalogue) {
  std::set<std::string, std::less<>> covered;
  std::string_view previous;
  for (const std::string& line : suite.lines()) {
    const std::string_view name = op_name_in(line);
    if (name != previous) covered.emplace(name);
    previous = name;
  }
  for (const Op& op : catalogue.ops()) {
    if (!covered.contains(op.name)) suite.add(op.example);
  }
}

std::function<void(Suite&)> validation_suite(const Catalogue& catalogue, Tier tier) {
  return [&catalogue, tier](Suite& suite) {
    for (const Family& family : families_of(catalogue)) {
      family.smoke(suite);
      if (tier >= Tier::precommit) family.precommit(suite);
      if (tier >= Tier::nightly) family.nightly(suite);
    }
    add_examples(suite, catalogue);
  };
}

std::function<void(Suite&)> at_batch(void (*model)(Suite&, int64_t), int64_t batch) {
  return [model, batch](Suite& suite) { model(suite, batch); };
}

}  // namespace

void Suite::add(std::string_view pattern, const Dataset& dataset) {
  for (std::string& line : assay::lines(pattern, dataset)) lines_.push_back(std::move(line));
}

std::vector<NamedSuite> built_in_suites(const Catalogue& catalogue) {
  return {
      {"smoke", "every op and dtype once", validation_suite(catalogue, Tier::smoke)},
      {"precommit", "smoke, cases for every fault class, and generated ones",
       validation_suite(catalogue, Tier::precommit), Purpose::checking},
      {"nightly", "precommit, every 16-bit value, offsets past 2^31, and eight Arm cores",
       validation_suite(catalogue, Tier::nightly), Purpose::checking},
      {"generated", "the generated part of precommit, which changes with --seed", [](Suite&) {},
       Purpose::checking},
      {"quick", "a dozen common ops at modest sizes, for a first benchmark", quick},
      {"operators", "every op in its usual dtypes, at modest sizes",
       [&catalogue](Suite& suite) { operators(suite, catalogue); }, Purpose::timing},
      {"resnet50", "ResNet-50 v1.5 on one 224x224 image", at_batch(resnet50, 1)},
      {"resnet50_batch32", "the same on 32 images", at_batch(resnet50, 32)},
      {"mobilenet_v2", "MobileNetV2 on one 224x224 image, in f32 and quantized",
       at_batch(mobilenet_v2, 1)},
      {"mobilenet_v2_batch32", "the same on 32 images", at_batch(mobilenet_v2, 32)},
      {"bert_base", "BERT-base on 128 tokens", bert_base},
      {"llama_block", "a Llama-style decoder block in f16: 512 tokens, then one", llama_block},
      {"llama3_1b", "Llama 3.2 1B in Q4_K_M: a prompt of 512 tokens, then one", llama3_1b},
      {"qwen3_30b_a3b", "Qwen3-30B-A3B, with 128 experts, likewise", qwen3_30b_a3b},
      {"faster_rcnn", "Faster R-CNN's proposal stage on a 600x800 image", faster_rcnn},
      {"matmul", "large products, attention and windows, for a GPU", large_products},
      {"bandwidth", "ops that memory limits, on tensors of 256 MiB", bandwidth},
  };
}

}  // namespace assay
