// Each file of suites/ gives one family's share of smoke, precommit and nightly.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/suite.h"

namespace assay {

struct Family {
  using Cases = std::function<void(Suite&)>;

  // As Op::family spells it.
  std::string name;
  // Each suite includes those before it.
  Cases smoke = [](Suite&) {};
  Cases precommit = [](Suite&) {};
  Cases nightly = [](Suite&) {};
  // For an op that has none of its own; "{op}" stands for the op.
  std::vector<std::string> benchmarks = {};
};

// Every family, in the order of the suites. Throws InputError if an op names another.
std::vector<Family> families_of(const Catalogue& catalogue);

// The ops of each of these take the same operands, so any op that joins one gets its cases.
Family unary_family(const Catalogue& catalogue);
Family binary_family(const Catalogue& catalogue);
Family reduction_family(const Catalogue& catalogue);

// The cases of these name their ops.
Family movement_family();
Family convert_family();
Family matmul_family();
Family quantized_products_family();
Family convolution_family();
Family pooling_family();
Family softmax_family();
Family normalization_family();
Family image_family();
Family proposals_family();

// The first word of a case line.
inline std::string_view op_name_in(std::string_view line) { return line.substr(0, line.find(' ')); }

}  // namespace assay
