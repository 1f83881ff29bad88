// The error analysis of Winograd's convolution. docs/contracts.md derives it.
#pragma once

#include <memory>
#include <vector>

#include "reference/products/convolution_geometry.h"

namespace assay {

// Up to four along each axis of each of the three transforms, the product and the bias.
inline constexpr int64_t winograd_roundings = 26;

// A copy is cheap, and serves one thread.
class WinogradErrors {
 public:
  WinogradErrors(const Call& call, const ConvolutionGeometry& geometry);

  // What the transforms add to an output's error, for with_error. Nothing, unless the kernel
  // declares the algorithm and the filter is 3x3 and dense. A pixel's channels are best asked for
  // together.
  Bounded at(int64_t pixel, int64_t filter) {
    return filter_sizes_ ? of_transforms(pixel, filter) : Bounded{};
  }

 private:
  // The largest finite value in each channel.
  struct Sizes {
    std::vector<double> channels;
    bool all_are_finite = true;

    void add(int64_t channel, double value);
  };

  Bounded of_transforms(int64_t pixel, int64_t filter);
  void measure_tiles(int64_t pixel, int64_t group);

  const Tensor* x_;
  Arithmetic arithmetic_;
  ConvolutionGeometry geometry_;
  std::shared_ptr<std::vector<Sizes>> filter_sizes_;  // of each one's taps
  // Of one group's pixels in any tile that may hold one output pixel.
  Sizes tile_sizes_;
  bool window_has_nan_ = false;
  std::pair<int64_t, int64_t> measured_ = {-1, -1};
};

}  // namespace assay
