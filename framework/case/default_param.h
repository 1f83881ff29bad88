#pragma once

#include <assay/params.h>

namespace assay {

// What a line that leaves the parameter out gives the op's `resolve`. It must have a default.
ParamValue default_value(const Param& param);

}  // namespace assay
