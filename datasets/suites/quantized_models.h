// Language models in the formats that they are shipped in: a prompt of 512 tokens, then one token.
#pragma once

#include "datasets/suite.h"

namespace assay {

void llama3_1b(Suite& suite);
void qwen3_30b_a3b(Suite& suite);

}  // namespace assay
