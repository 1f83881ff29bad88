#pragma once

#include <algorithm>

#include "opencl/common/lines.h"

namespace assay::opencl {

// What tells layer_norm, rms_norm, their add_ forms and l2_normalize apart.
struct NormOperands {
  explicit NormOperands(const Call& call)
      : has_residual(call.output_count() > 1),
        is_centred(call.op().ends_with("layer_norm")),
        has_unit_length(call.op() == "l2_normalize"),
        weights(call.input_count() - 1 - int{has_residual}),
        beta(call.input_count() - 1),
        gamma(std::min(beta, 1 + int{has_residual})),
        lines(lines_along(call.input(0), axis_of(call))) {
    if (!has_unit_length) lines = {lines.outer, lines.length * lines.inner, 1};
  }

  bool has_residual;  // as input 1, and the sum as output 1
  bool is_centred;
  bool has_unit_length;
  int32_t weights;  // none, gamma, or gamma and beta
  // Numbers of inputs. A weight that is left out is never read, so another stands in for it.
  int beta, gamma;
  Lines lines;
};

}  // namespace assay::opencl
