#include "reference/sums.h"

#include "reference/operands.h"

namespace assay {

Sums dot_product_sums(const Rows& rows) {
  const auto fill = [rows](std::span<Tensor> inputs, const Turn& turn) {
    fill_rows(inputs[0], rows, [&](int64_t row, int64_t k) { return turn.term(row, k); });
  };
  return {.terms = rows.length, .rows = rows.count(), .fill = fill};
}

Sums window_sums(const Shape& x, const std::array<Slide, 2>& sides, int64_t depth) {
  const int64_t taps = sides[0].taps * sides[1].taps;
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    // No two pixels under one window have the same place.
    const auto place = [](const Slide& side, int64_t position) {
      return position / side.dilation % side.taps;
    };
    for (int64_t index = 0; index < inputs[0].size(); ++index) {
      const Pixel pixel = pixel_at(x, index);
      const int64_t tap = place(sides[0], pixel.y) * sides[1].taps + place(sides[1], pixel.x);
      // A channel's taps come together, since Winograd's error follows the number of channels.
      inputs[0].set_real(index, turn.term(pixel.batch, pixel.channel % depth * taps + tap));
    }
  };
  return {.terms = taps * depth, .rows = x[0], .fill = fill};
}

Sums square_sums(const Rows& rows) {
  const auto fill = [rows](std::span<Tensor> inputs, const Turn& turn) {
    // Signs alternate, so that the mean stays near 0 and the zeros add nothing to a variance.
    fill_rows(inputs[0], rows, [&](int64_t row, int64_t position) {
      if (!turn.has(row, position)) return 0.0;
      return position % 2 == 0 ? turn.size : -turn.size;
    });
    const bool has_shift = inputs.size() > 2;
    if (has_shift) inputs[2] = Tensor(inputs[2].type());  // its rounding would hide a wrong mean
  };
  constexpr double root_division_and_products = 32;
  return {.terms = rows.length,
          .rows = rows.count(),
          .roundings = root_division_and_products,
          .gain = 0,
          .fill = fill};
}

}  // namespace assay
