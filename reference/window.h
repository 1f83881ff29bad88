// The geometry of a window that slides over an NHWC image.
#pragma once

#include <assay/op.h>

#include <array>
#include <cstdint>
#include <vector>

namespace assay {

// A window along the height or the width.
struct Slide {
  int64_t input, taps, stride, dilation, before, after;

  int64_t span() const { return dilation * (taps - 1) + 1; }
  // How many places the window can take after its first is room() / stride.
  int64_t room() const { return before + input + after - span(); }
  // The input position under a tap. It is outside the input where the tap is on padding.
  int64_t position(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  bool inside(int64_t position) const { return position >= 0 && position < input; }
};

// The largest window, stride, dilation or padding. It keeps position() far from overflow.
inline constexpr int64_t largest_window = int64_t{1} << 24;

// stride, dilation and pad.
std::vector<Param> window_params();
// Checks x and those parameters, and the window's size.
void check_window(const Signature& signature, int64_t height, int64_t width);
// Along the height, then the width.
std::array<Slide, 2> slides(const Shape& x, int64_t height, int64_t width, const Params& params);
// The number of places where the window lies within the padded input. None is an error.
int64_t place_count(const Slide& slide);

// For costs: the share of the taps at so many places that are not on padding.
double share_inside(const Slide& slide, int64_t places);
// The bytes of x that a stride steps over, so that no output needs them.
double unread_bytes(const Signature& signature, const std::array<Slide, 2>& slides);

}  // namespace assay
