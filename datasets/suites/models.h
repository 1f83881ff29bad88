// The benchmark suites: the layers of real models, at their true shapes.
#pragma once

#include <cstdint>

#include "datasets/suite.h"

namespace assay {

// A dozen common ops, and every op in its usual dtypes.
void quick(Suite& suite);
void operators(Suite& suite, const Catalogue& catalogue);

void resnet50(Suite& suite, int64_t batch);
void mobilenet_v2(Suite& suite, int64_t batch);
void faster_rcnn(Suite& suite);
void bert_base(Suite& suite);
void llama_block(Suite& suite);
void large_products(Suite& suite);
void bandwidth(Suite& suite);

}  // namespace assay
