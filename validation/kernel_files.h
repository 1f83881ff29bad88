#pragma once

#include "validation/plan.h"

namespace assay {

// Has each bare kernel file compiled for the dtypes of its tasks. Throws InputError with the
// compiler's log, since every case would only repeat it.
void compile_kernel_files(const Plan& plan);

}  // namespace assay
