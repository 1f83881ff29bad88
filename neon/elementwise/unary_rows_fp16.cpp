#include "neon/elementwise/unary_rows.h"
#include "neon/vector/half_functions.h"

namespace assay::neon {

HalfUnaryRows half_unary_rows() {
  using Lanes = float16x8_t;
  return {
      .abs = unary_row<Lanes>([](Lanes x) { return vabsq_f16(x); }),
      .neg = unary_row<Lanes>([](Lanes x) { return vnegq_f16(x); }),
      .relu = unary_row<Lanes>([](Lanes x) { return vmaxq_f16(x, vdupq_n_f16(0)); }),
      // Rounding is monotonic, so clamping to the rounded limits is rounding the clamped value.
      .clamp = unary_row<Lanes>([](Lanes x, Coefficients limits) {
        return vminq_f16(vmaxq_f16(x, vdupq_n_f16(static_cast<Half>(limits.first))),
                         vdupq_n_f16(static_cast<Half>(limits.second)));
      }),
      .floor = unary_row<Lanes>([](Lanes x) { return vrndmq_f16(x); }),
      .ceil = unary_row<Lanes>([](Lanes x) { return vrndpq_f16(x); }),
      .round = unary_row<Lanes>([](Lanes x) { return vrndnq_f16(x); }),
      .sqrt = unary_row<Lanes>([](Lanes x) { return vsqrtq_f16(x); }),
      .sigmoid = unary_row<Lanes>([](Lanes x) { return sigmoid(x); }),
      .tanh = unary_row<Lanes>([](Lanes x) { return tanh(x); }),
  };
}

}  // namespace assay::neon
