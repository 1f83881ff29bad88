#include "datasets/suites/families.h"

#include <algorithm>

#include "datasets/suites/layer_families.h"
#include "datasets/suites/scans.h"
#include "framework/support/text.h"

namespace assay {

std::vector<Family> families_of(const Catalogue& catalogue) {
  std::vector<Family> families{
      movement_family(),
      indexing_family(),
      convert_family(),
      reduction_family(catalogue),
      // arg_min, arg_max and top_k, whose cases are among the reductions'.
      {.name = "selection"},
      binary_family(catalogue),
      unary_family(catalogue),
      matmul_family(),
      quantized_products_family(),
      convolution_family(),
      pooling_family(),
      softmax_family(),
      normalization_family(),
      gated_family(),
      rope_family(),
      scan_family(),
      image_family(),
      proposals_family(),
  };
  std::vector<std::string> names;
  for (const Family& family : families) names.push_back(family.name);
  for (const Op& op : catalogue.ops()) {
    if (op.family.empty() || std::ranges::find(names, op.family) != names.end()) continue;
    try {
      refuse_unknown("family", op.family, names);
    } catch (const InputError& error) {
      refuse("the op {}: {}", op.name, error.what());
    }
  }
  return families;
}

}  // namespace assay
