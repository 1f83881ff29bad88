// Op::sums for the kinds of op that share a way to lay out their terms.
#pragma once

#include <assay/op.h>

#include <array>

#include "framework/op/indexing.h"
#include "reference/window.h"

namespace assay {

void fill_with(Tensor& x, double value);

// Gives `value(row, position)` to each element that the turn has, and `absent` to the others.
template <typename Value>
void fill_rows(Tensor& x, const Rows& rows, const Turn& turn, double absent, const Value& value) {
  fill_with(x, absent);
  for (int64_t row = 0; row < rows.count(); ++row) {
    for (int64_t position = 0; position < rows.length; ++position) {
      if (turn.has(row, position)) x.set_real(rows.index(row, position), value(row, position));
    }
  }
}

// The rows of the first input are multiplied by the second, which keeps its signs.
Sums dot_product_sums(const Rows& rows);

// Sums over windows of x[N, H, W, C], and over `depth` channels. The pixels under one window lie
// `Slide::dilation` apart.
Sums window_sums(const Shape& x, std::array<Slide, 2> sides, int64_t depth);

// Keeps a layer's sums inside its clamp, since an output at a limit shows no lost term.
Sums within_clamp(Sums sums, const Params& params);

// Sums of the squares of the rows of the first input, which the op divides by a root of.
Sums square_sums(const Rows& rows);

// A logit beside which 0 leaves nothing of an exponential, in any dtype.
inline constexpr double vanishing_logit = -64;
// Of two exponentials, a rescale and a division.
inline constexpr double softmax_roundings = 32;

}  // namespace assay
