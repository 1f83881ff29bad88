#include "reference/attention/rotation.h"

#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay {
namespace {

Bounded product(double x, const Bounded& factor, const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  Bounded term{x * factor.value};
  if (!std::isfinite(term.value)) {
    // An infinity times what may be 0, or of either sign.
    term.may_overflow = factor.bound > 0 && std::abs(factor.value) <= factor.bound;
    return term;
  }
  const double largest = std::abs(x) * (std::abs(factor.value) + factor.bound);
  const double flushed = std::min(largest, format.min_normal);
  term.bound = std::abs(x) * factor.bound + multiply_error * format.unit * largest + flushed;
  term.may_overflow = factor.may_overflow || largest > format.max;
  return with_error(term, rounding_error(RoundingPoint::products, term, arithmetic));
}

// own * cos + other * sin.
Bounded turned(double own, double other, const Rotation& rotation, const Arithmetic& arithmetic) {
  const Bounded first = product(own, rotation.cos, arithmetic);
  const Bounded second = product(other, rotation.sin, arithmetic);
  Bounded y = rounded(first.value + second.value, add_error, arithmetic);
  y.bound += first.bound + second.bound;
  const bool overflows_before_gain =
      rotation.gain < 1 && (std::abs(y.value) + y.bound) / rotation.gain > arithmetic.format.max;
  y.may_overflow = first.may_overflow || second.may_overflow || overflows_before_gain;
  y.ignored = rotation.cos.ignored;
  return y;
}

Rotation as_declared(Rotation rotation, const Arithmetic& arithmetic) {
  for (Bounded* factor : {&rotation.cos, &rotation.sin}) {
    *factor = with_error(*factor, rounding_error(RoundingPoint::weights, *factor, arithmetic));
  }
  return rotation;
}

}  // namespace

Oracle rotate_pairs(const Call& call, int64_t pairs,
                    std::function<Rotation(Token, int64_t pair)> rotation_of) {
  const bool adjacent = call.params.word("pairing") == "adjacent";
  const int64_t apart = adjacent ? 1 : pairs;
  return [=, rotation_of = std::move(rotation_of)](size_t, int64_t index) {
    const Tensor& x = call.inputs[0];
    const Shape& shape = x.shape();
    const int64_t column = index % shape[3];
    if (column >= 2 * pairs) return Bounded{x.real(index)};

    const int64_t row = index / shape[3];
    const Token token{.batch = row / shape[2] / shape[1], .number = row % shape[2]};
    const int64_t pair = adjacent ? column / 2 : column % pairs;
    const bool is_first = column / apart % 2 == 0;
    const double other = is_first ? -x.real(index + apart) : x.real(index - apart);
    const Rotation rotation = as_declared(rotation_of(token, pair), call.arithmetic);
    return turned(x.real(index), other, rotation, call.arithmetic);
  };
}

Param pairing_param() {
  return word_param("pairing", {"halves", "adjacent"},
                    "of n pairs, pair i is the elements i and n + i, or 2i and 2i + 1");
}

void require_heads(const TensorType& x) {
  require_dtype(x, "x", float_dtypes);
  require_rank(x, "x", 4);
}

void require_positions(const TensorType& positions, const TensorType& x) {
  require_dtype(positions, "positions", {DType::s32, DType::s64});
  const bool is_shared = positions.shape == Shape{1, x.shape[2]};
  if (!is_shared) require_shape(positions, "positions", {x.shape[0], x.shape[2]});
}

void fill_positions(Tensor& positions, int64_t end, Fill fill, Random& random) {
  const int64_t tokens = positions.shape()[1];
  int64_t position = 0;
  for (int64_t index = 0; index < positions.size(); ++index) {
    if (fill != Fill::trend) {
      position = random.one_in(8) ? random.integer(0, 1) * (end - 1) : random.integer(0, end - 1);
    } else if (index % tokens == 0) {
      position = random.integer(0, std::max<int64_t>(end - tokens, 0));
    } else {
      position = (position + 1) % end;
    }
    positions.set_integer(index, position);
  }
}

}  // namespace assay
