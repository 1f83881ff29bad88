// The oracles of attention and masked_attention.
#pragma once

#include <assay/op.h>

namespace assay {

Oracle attention_oracle(const Call& call);
BlockOracle attention_blocks(const Call& call);

}  // namespace assay
