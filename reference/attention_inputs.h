#pragma once

#include <assay/op.h>

#include <vector>

namespace assay {

// q, k and v, adjusted so that a fill's pattern shows in the scores.
std::vector<Input> attention_inputs();
Sums attention_sums(const Signature& signature);

}  // namespace assay
