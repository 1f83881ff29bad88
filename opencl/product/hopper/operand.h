// An operand of 16-bit elements as the copy engine reads it: in place if its strides are whole
// chunks of 16 bytes, and otherwise from a copy.
#pragma once

#include <cstdint>

#include "opencl/common/divisor.h"
#include "opencl/product/slide.h"

namespace assay::opencl::hopper {

inline constexpr int64_t element_bytes = 2;
inline constexpr int64_t chunk_elements = 8;
inline constexpr int64_t cache_line_elements = 64;
inline constexpr int64_t narrow_slice = 32;

// In elements.
struct Extent {
  int64_t size = 1;
  int64_t stride = 0;
};

// Matrices as [matrix, image, y, x, channel], whose channels are adjacent. A plain matrix has a
// pixel along x for each of its lines, and filters have an image for each output channel.
struct View {
  int64_t channels = 1;
  Extent x = {};
  Extent y = {};
  Extent image = {};
  Extent matrix = {};
};

bool is_aligned(const View& view);

// The slide that takes each pixel once.
constexpr Slide each_pixel(const Extent& extent) { return {extent.size, 1, 1, 1, 0}; }

class Operand {
 public:
  Operand() = default;
  Operand(int input, const View& view) : input_(input), view_(view) {}

  const View& view() const { return view_; }
  // For another view of the same elements.
  void reshape(const View& view) { view_ = view; }

  // Replaces the operand by an aligned copy with a pixel for each place of a window, whose taps
  // become its channels. Zeros pad those to whole slices, which load faster. A constant is copied
  // now, and any other input in each run.
  void unfold(const Call& call, const Slide& down, const Slide& across);
  void align(const Call& call);
  // For a plain matrix. Slices that straddle cache lines load slower, which a constant can avoid.
  void align_to_cache_lines(const Call& call);

  Address for_run(const Call& call) const;

 private:
  // These two are repeated in unfold.cl.
  struct Fold {
    Divisor outputs;
    Divisor taps;
    int64_t element_stride;
    int32_t inputs;
    int32_t stride;
    int32_t dilation;
    int32_t before;
  };
  struct Unfolding {
    Fold x;
    Fold y;
    Divisor channels;
    Divisor chunks;
    Divisor images;
    int64_t image_stride;
    int64_t matrix_stride;
  };

  void copy(const Call& call) const;

  int input_ = 0;
  View view_;
  Unfolding unfolding_ = {};
  int32_t chunks_ = 0;
  bool copies_in_each_run_ = false;
  Kernel unfold_;
  Buffer copy_;
};

}  // namespace assay::opencl::hopper
