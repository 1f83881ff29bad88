#include "opencl/product/slide.h"

#include <algorithm>
#include <numeric>

namespace assay::opencl {

Slide forward_slide(const Call& call, int axis) {
  return {call.output().dim(1 + axis), call.input(1).dim(1 + axis), call.integers("stride")[axis],
          call.integers("dilation")[axis], call.integers("pad")[axis]};
}

// Output o of a transposed convolution gets tap t from input (o + before - t * dilation) / stride
// where that divides. So outputs that lie a stride apart use the same, evenly spaced taps, and
// form a convolution of stride 1 whose taps run backwards.
std::vector<Slide> phases(const Call& call, int axis) {
  const Slide whole = forward_slide(call, axis);
  const int64_t common = std::gcd(whole.stride, whole.dilation);
  const int64_t tap_step = whole.stride / common;
  std::vector<Slide> slides;
  for (int64_t phase = 0; phase < std::min(whole.stride, whole.outputs); ++phase) {
    const auto reach = [&](int64_t tap) { return phase + whole.before - tap * whole.dilation; };
    int64_t first = 0;
    while (first < whole.taps && reach(first) % whole.stride != 0) ++first;
    slides.push_back({.outputs = divide_up(whole.outputs - phase, whole.stride),
                      .taps = divide_up(whole.taps - first, tap_step),
                      .stride = 1,
                      .dilation = -whole.dilation / common,
                      .before = -reach(first) / whole.stride,
                      .first_output = phase,
                      .output_step = whole.stride,
                      .first_tap = first,
                      .tap_step = tap_step});
  }
  return slides;
}

}  // namespace assay::opencl
