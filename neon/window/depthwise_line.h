// The interface of the depthwise inner loops.
#pragma once

#include <iterator>

#include "neon/gemm/operand.h"

namespace assay::neon {

// One line of output pixels. Channels come in groups, whose sums fill two vectors.
struct DepthwiseLine {
  const std::byte* const* inputs;  // a line of operands for each row of the bands, without padding
  int64_t bands;
  int64_t width;         // in taps
  int64_t tap_step;      // from one tap's input to the next, in bytes
  int64_t input_offset;  // of the first group's channels
  std::byte* output;
  int64_t groups;
  // A group's weights are its bias as sums, for Q8 its scales or multipliers, and then the taps.
  const std::byte* weights;
  int64_t group_bytes;
  int64_t first_tap;  // where those of the first band start among them
  const Finish* finish;
  bool has_multipliers;
  int8_t padding;  // a real zero, for a loop that multiplies the padding
};

// Some pixels of a line, evenly spaced, and their repetitions along it. Places are in bytes.
struct DepthwiseTile {
  int64_t input;  // of the first pixel's first tap, which may lie in the padding
  int64_t input_step;
  int64_t output;
  int64_t output_step;
  int64_t repeats = 1;
  // How many columns of inputs lie in the padding, at each end.
  int64_t before;
  int64_t after;
};

inline constexpr int depthwise_tile_pixels[] = {12, 8, 7, 4, 2, 1};
inline constexpr int64_t depthwise_sum_bytes = 32;

struct DepthwiseLoops {
  using Loop = void (*)(const DepthwiseLine&, const DepthwiseTile&);

  struct Window {
    int width;
    int stride;
    Loop loops[std::size(depthwise_tile_pixels)];  // null for a tile that lacks registers
  };

  Operand operand;
  int band_rows;      // a band is the rows of taps that one instruction multiplies and adds
  int64_t tap_bytes;  // for a group and a band
  // For any window. Each pixel of a tile has columns of its own, and the same ones in the padding.
  Window general;
  // The pixels of a tile share columns of inputs, of which up to width / 2 are padding at each end.
  Window sharing[5];

  int64_t group_size() const { return depthwise_sum_bytes / sum_bytes(operand); }
  // Bytes keep their zero point, so their padding cannot be skipped.
  bool multiplies_padding() const { return operand == Operand::s8; }
};

extern const DepthwiseLoops depthwise_f32;
extern const DepthwiseLoops depthwise_fp16;
extern const DepthwiseLoops depthwise_q8;
extern const DepthwiseLoops depthwise_dotprod;

}  // namespace assay::neon
