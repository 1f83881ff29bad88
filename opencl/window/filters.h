// What the host sides of the depthwise kernels share. See filters.cl.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "opencl/layer/finish.h"
#include "opencl/window/window.h"

namespace assay::opencl {

// The macros that SPECIALIZE reads.
inline std::vector<Define> depthwise_dtypes(const Call& call, const Finish& finish, bool aligned) {
  return {{"STORAGE", storage_of(call.input(0).dtype())},
          {"W_STORAGE", storage_of(call.input(1).dtype())},
          {"Y_STORAGE", finish.storage},
          {"BIAS_STORAGE", finish.bias_storage},
          {"ALIGNED", aligned ? 1 : 0}};
}

// The macros that specialized() in window.cl reads.
inline void add_window(std::vector<Define>& defines, const Window& window) {
  defines.insert(defines.end(), {{"TAPS_Y", window.taps[0]},
                                 {"TAPS_X", window.taps[1]},
                                 {"STRIDE_Y", window.stride[0]},
                                 {"STRIDE_X", window.stride[1]},
                                 {"DILATION_X", window.dilation[1]}});
}

// Gives items_per_pixel the vectors of one band, and returns the number of bands. See strip_of.
inline Divisor cut_into_bands(const Call& call, Window& window, int64_t lanes) {
  constexpr int64_t widest_band = 32;
  constexpr int64_t least_band_bytes = 64;
  const auto element_bytes = static_cast<int64_t>(plugin::element_bytes(call.input(0).dtype()));
  const int64_t vectors = std::max<int64_t>(divide_up(window.output[2], lanes), 1);
  int64_t band = std::gcd(vectors, widest_band);
  if (band * lanes * element_bytes < least_band_bytes) band = vectors;
  window.items_per_pixel = Divisor(band);
  return Divisor(vectors / band);
}

}  // namespace assay::opencl
