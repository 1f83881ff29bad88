// The inner loops of unary ops.
#pragma once

#include "neon/vector/quartet.h"

namespace assay::neon {

// An op's real parameters, in the order it reads them.
struct Coefficients {
  float first = 0;
  float second = 0;
};

using UnaryRow = void (*)(const void* x, void* y, int64_t count, Coefficients coefficients);

// Gives a Quartet to `Function` whole if it takes one, and the Coefficients if it takes those.
template <typename Function>
struct UnaryLanes {
  template <typename Lanes>
  [[gnu::always_inline]] Lanes operator()(Lanes x) const {
    if constexpr (std::is_invocable_v<Function, Lanes>) {
      return Function{}(x);
    } else if constexpr (std::is_invocable_v<Function, Lanes, Coefficients>) {
      return Function{}(x, coefficients);
    } else {
      return lanewise(*this, x);
    }
  }

  Coefficients coefficients;
};

template <typename Vector, typename Function>
constexpr UnaryRow unary_row(Function /*function*/) {
  return [](const void* x, void* y, int64_t count, Coefficients given) __attribute__((flatten)) {
    map_vectors<Vector>(y, count * sizeof(Vector{}[0]), UnaryLanes<Function>{given}, x);
  };
}

// Rows in f16 arithmetic, which needs the fp16 extension.
struct HalfUnaryRows {
  UnaryRow abs, neg, relu, clamp, floor, ceil, round, sqrt;  // the same results as through f32
  UnaryRow sigmoid, tanh;
};
HalfUnaryRows half_unary_rows();

}  // namespace assay::neon
