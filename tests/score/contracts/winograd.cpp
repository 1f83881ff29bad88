// algorithm=winograd2, algorithm=winograd4 and rounds=transforms. No kernel looks at its data to
// fall back on a direct convolution.
#include <algorithm>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/rounding.h"
#include "tests/score/contracts/winograd_transforms.h"

namespace score::contracts {
namespace {

using Square = Matrix::Square;

enum class Fault : uint8_t {
  none,
  // A tile that overhangs the output's right edge repeats the last column, in place of padding.
  edge_tile,
  // Of 200 channels or more, the one at position 137 is left out.
  lost_channel,
};

struct Winograd {
  std::vector<double> points;
  // The first tile starts this many outputs before the first row and column.
  int64_t origin = 0;
  // Of the transformed pixels and taps, and of their summed products.
  Rounding operands = whole;
  Rounding products = whole;
  Fault fault = Fault::none;
};

// Its first output.
struct Tile {
  int64_t image;
  int64_t row;
  int64_t column;
};

Square rounded(Square square, Rounding rounding) {
  if (rounding != whole) std::ranges::transform(square, square.begin(), rounding);
  return square;
}

class Convolution {
 public:
  Convolution(const Call& call, const Winograd& how)
      : call_(call), how_(how), transforms_(how.points), x_(load(call.input(0))) {
    const Tensor filter = call.input(1);
    const Floats w = load(filter);
    const int64_t channels = filter.dim(3);
    for (int64_t o = 0; o < filter.dim(0); ++o) {
      for (int64_t c = 0; c < channels; ++c) {
        Square taps = {};
        for (int tap = 0; tap < 9; ++tap) taps[tap] = w[(o * 9 + tap) * channels + c];
        taps_.push_back(rounded(transforms_.of_taps.around(taps), how.operands));
      }
    }
    bias_ = call.input_count() > 2 ? load(call.input(2)) : Floats(filter.dim(0));
  }

  Floats run() const {
    const Tensor output = call_.output();
    const int step = transforms_.outputs;
    Floats y(output.size());
    for (int64_t image = 0; image < output.dim(0); ++image) {
      for (int64_t row = -how_.origin; row < output.dim(1); row += step) {
        for (int64_t column = -how_.origin; column < output.dim(2); column += step) {
          const Tile tile = {image, row, column};
          const std::vector<Square> pixels = transformed_pixels(tile);
          for (int64_t o = 0; o < output.dim(3); ++o) write(outputs_of(pixels, o), tile, o, y);
        }
      }
    }
    return y;
  }

 private:
  std::vector<Square> transformed_pixels(const Tile& tile) const {
    const Tensor input = call_.input(0);
    const std::span<const int64_t> pad = call_.integers("pad");
    const bool overhangs = tile.column + transforms_.outputs > call_.output().dim(2);
    const bool repeats_edge = how_.fault == Fault::edge_tile && overhangs;
    std::vector<Square> pixels(input.dim(3));
    for (int i = 0; i < transforms_.tile * transforms_.tile; ++i) {
      const int64_t row = tile.row + i / transforms_.tile - pad[0];
      int64_t column = tile.column + i % transforms_.tile - pad[1];
      if (repeats_edge) column = std::min(column, input.dim(2) - 1);
      if (row < 0 || row >= input.dim(1) || column < 0 || column >= input.dim(2)) continue;
      const int64_t pixel = (tile.image * input.dim(1) + row) * input.dim(2) + column;
      for (int64_t c = 0; c < input.dim(3); ++c) pixels[c][i] = x_[pixel * input.dim(3) + c];
    }
    for (Square& channel : pixels) {
      channel = rounded(transforms_.of_pixels.around(channel), how_.operands);
    }
    return pixels;
  }

  Square outputs_of(const std::vector<Square>& pixels, int64_t o) const {
    const Tensor filter = call_.input(1);
    const int64_t channels = filter.dim(3);
    const int64_t group = o / (filter.dim(0) / call_.integer("groups"));
    Square sums = {};
    for (int64_t c = 0; c < channels; ++c) {
      if (how_.fault == Fault::lost_channel && channels >= 200 && c == 137) continue;
      const Square& taps = taps_[o * channels + c];
      const Square& channel = pixels[group * channels + c];
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += taps[i] * channel[i];
    }
    return transforms_.of_products.around(rounded(sums, how_.products));
  }

  void write(const Square& sums, const Tile& tile, int64_t o, Floats& y) const {
    const Tensor output = call_.output();
    const std::span<const double> clamp = call_.reals("clamp");
    for (int i = 0; i < transforms_.outputs * transforms_.outputs; ++i) {
      const int64_t row = tile.row + i / transforms_.outputs;
      const int64_t column = tile.column + i % transforms_.outputs;
      if (row < 0 || row >= output.dim(1) || column < 0 || column >= output.dim(2)) continue;
      const int64_t pixel = (tile.image * output.dim(1) + row) * output.dim(2) + column;
      y[pixel * output.dim(3) + o] = std::clamp(sums[i] + bias_[o], static_cast<float>(clamp[0]),
                                                static_cast<float>(clamp[1]));
    }
  }

  Call call_;
  Winograd how_;
  Transforms transforms_;
  Floats x_;
  Floats bias_;
  std::vector<Square> taps_;
};

Prepare winograd(const Winograd& how) {
  return [how](const Call& call) -> Run {
    const auto is_one = [](int64_t step) { return step == 1; };
    require(call.input(1).dim(1) == 3 && call.input(1).dim(2) == 3, "not 3x3");
    require(std::ranges::all_of(call.integers("stride"), is_one), "strided");
    require(std::ranges::all_of(call.integers("dilation"), is_one), "dilated");
    return [how](const Call& run) { store(run.output(), Convolution(run, how).run()); };
  };
}

}  // namespace

void add_winograd(DeclaredKernels& kernels) {
  const auto correct = [&](const std::string& name, uint32_t mask, const std::string& contract,
                           const Winograd& how) {
    kernels.correct({name, "conv2d", mask, contract}, winograd(how));
  };
  const auto faulty = [&](const std::string& name, uint32_t mask, const std::string& contract,
                          const Winograd& how) {
    kernels.faulty({name, "conv2d", mask, contract}, winograd(how));
  };
  const std::vector<double> of_2 = {0, 1, -1};
  const std::vector<double> of_4 = {0, 1, -1, 2, -2};
  for (const auto& [name, points] : {std::pair{"winograd2", of_2}, std::pair{"winograd4", of_4}}) {
    const std::string algorithm = name;
    const std::string word = "algorithm=" + algorithm;
    correct(algorithm, f32, word, {.points = points});
    correct(algorithm + "_shifted", f32, word, {.points = points, .origin = 1});
    faulty("too_coarse." + algorithm + "_in_tf32", f32, word,
           {.points = points, .operands = to_tf32});
    faulty("edge_tile." + algorithm, f32, word, {.points = points, .fault = Fault::edge_tile});
    faulty("lost_channel." + algorithm, f32, word,
           {.points = points, .fault = Fault::lost_channel});
  }
  correct("winograd4_with_a_half", f32, "algorithm=winograd4", {.points = {0, 1, -1, 0.5, -2}});
  correct("winograd4_with_halves", f32, "algorithm=winograd4", {.points = {0, 1, -1, 0.5, -0.5}});
  faulty("wider_tile.winograd4_for_2", f32, "algorithm=winograd2", {.points = of_4});

  const std::string in_tf32 = "algorithm=winograd2 operands=tf32";
  correct("tf32_transforms", f32, in_tf32, {.points = of_2, .operands = to_tf32_truncated});
  faulty("too_coarse.bf16_for_tf32_transforms", f32, in_tf32,
         {.points = of_2, .operands = to_bf16});

  const std::string stored = "algorithm=winograd2 rounds=transforms";
  correct("stored_transforms", f16, stored,
          {.points = of_2, .operands = to_f16, .products = to_f16});
  faulty("too_coarse.bf16_transforms", f16, stored,
         {.points = of_2, .operands = to_bf16, .products = to_bf16});
  faulty("lost_channel.stored_transforms", f16, stored,
         {.points = of_2, .operands = to_f16, .products = to_f16, .fault = Fault::lost_channel});
}

}  // namespace score::contracts
