// Matches a case's tensors with those that a header names.
#pragma once

#include "opencl/file/header.h"

namespace assay::opencl_file {

// The dtype that T stands for: that of the tensors to which the header gives none. Declines a case
// with other tensors than the header's.
AssayDType shared_dtype(const Header& header, const plugin::Call& call);

// An empty tensor for an optional input that the case leaves out.
plugin::Tensor input_or_empty(const plugin::Call& call, int index);

// What assay is told of the kernel: the header's own lines, and what its tensors imply.
plugin::Description description_of(const Header& header);

}  // namespace assay::opencl_file
