// The left operand of a convolution: a row for each output pixel, with the inputs under its window.
// Only a block of rows exists at a time.
#pragma once

#include <vector>

#include "neon/gemm/conversion.h"
#include "neon/window/window.h"

namespace assay::neon {

class Patches {
 public:
  // `channels` of the `pixel_channels` of each input pixel are taken.
  Patches(const WindowAxis& rows, const WindowAxis& columns, int64_t channels,
          int64_t pixel_channels, const Conversion& conversion);

  int64_t depth() const { return rows_.taps * columns_.taps * channels_; }
  // Whether the images are already that matrix.
  bool are_pixels() const;

  void gather(const std::byte* images, int64_t first, int64_t count, Target to) const;

 private:
  // For one row of taps and some pixels of one output line.
  void gather_runs(const std::byte* line, Interval pixels, Target to) const;
  template <typename Tap>
  void move_taps(const std::byte* line, Interval pixels, Target to) const;
  void gather_taps(const std::byte* line, Interval pixels, Target to) const;

  WindowAxis rows_, columns_;
  int64_t channels_;
  int64_t pixel_bytes_;  // as stored
  int64_t tap_bytes_;    // as converted
  bool taps_adjoin_;     // so that a row of the window is one run of the input
  Interval inner_;       // the pixels whose window needs no padding at the sides
  Conversion conversion_;
  int32_t zero_byte_, flipped_bits_;     // if that keeps the size
  std::vector<Interval> places_inside_;  // for each column of taps
};

}  // namespace assay::neon
