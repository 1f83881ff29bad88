#pragma once

#include <assay/plugin.h>

#include <string>

namespace assay::worker {

// All of a call but its addresses, as python/assay/_worker/case.py reads it:
// [threads, tuning, inputs, outputs, parameters]. A tensor is [dtype, shape, strides, scales, zero
// points, scale axis], and a parameter is [integers, reals, word].
std::string call_json(const AssayKernel& kernel, const AssayCall& call);

}  // namespace assay::worker
