#pragma once

#include <assay/op.h>

#include <vector>

namespace assay {

// What keys and values may be under f32 queries.
inline constexpr DTypeSet cache_dtypes{DType::f16, DType::bf16, DType::q8_0};

// q, k and v, adjusted so that a fill's pattern shows in the scores.
std::vector<Input> attention_inputs();
// Those, adjusted so that the edges of a window show too, and the mask and the sinks.
std::vector<Input> masked_attention_inputs();
Sums attention_sums(const Signature& signature);

}  // namespace assay
