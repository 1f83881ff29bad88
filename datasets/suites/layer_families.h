// The families of the small layers between a language model's products.
#pragma once

#include "datasets/suites/families.h"

namespace assay {

Family rope_family();
Family gated_family();

}  // namespace assay
