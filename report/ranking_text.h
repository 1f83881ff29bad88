#pragma once

#include "report/ranking.h"

namespace assay {

// Its worst cases, the mean and the worst of each op, and the cases that it leaves out.
void print_ranking(const Ranking& ranking, size_t worst);

}  // namespace assay
