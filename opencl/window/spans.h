// The CPU form of depthwise convolution and pooling.
#pragma once

#include <optional>

#include "opencl/common/family.h"

namespace assay::opencl {

// These give nothing on a GPU, nor for the cases that are left to the kernels for any device: a
// channel multiplier, 8-bit sums that a float would not hold, and few channels that are not f32.
std::optional<Run> prepare_depthwise_spans(const Call& call);
std::optional<Run> prepare_pooling_spans(const Call& call);

// The prepare step that tries spans first, and otherwise makes a `General`.
template <typename General, typename... Arguments>
Prepare spans_or(std::optional<Run> (*prepare_spans)(const Call&), Arguments... arguments) {
  return [=](const Call& call) -> Run {
    if (std::optional<Run> spans = prepare_spans(call)) return *spans;
    return [general = General(call, arguments...)](const Call& run) mutable { general.run(run); };
  };
}

}  // namespace assay::opencl
