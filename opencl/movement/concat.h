#pragma once

#include <optional>

#include "opencl/common/family.h"

namespace assay::opencl {

// A concat with one launch for every four inputs. Gives nothing unless the device is a GPU, and
// all the tensors are contiguous, of one format, and join at the edges of vectors.
std::optional<Run> prepare_joined_rows(const Call& call);

}  // namespace assay::opencl
