#pragma once

#include "datasets/suites/families.h"

namespace assay {

Family indexing_family();
Family scan_family();

}  // namespace assay
