// Each file of suites/ gives one family's share of smoke, precommit and nightly.
#pragma once

#include "datasets/suite.h"

namespace assay {

// A family's share of the validation suites. Each suite includes those before it.
struct Family {
  void (*smoke)(Suite&);
  void (*precommit)(Suite&);
  void (*nightly)(Suite&);
};

Family movement_family();
Family convert_family();
Family reduce_family();
Family binary_family();
Family unary_family();
Family matmul_family();
Family convolution_family();
Family pooling_family();
Family softmax_family();
Family normalization_family();
Family image_family();
Family proposals_family();

}  // namespace assay
