// Which inputs and weights each output of a convolution sums.
#pragma once

#include <assay/op.h>

#include <array>
#include <optional>

#include "reference/operands.h"
#include "reference/window.h"

namespace assay {

enum class ConvolutionKind : uint8_t { forward, transposed, depthwise };

// Each output is a sum over the window's taps and the input channels of its group.
struct ConvolutionGeometry {
  ConvolutionGeometry(const Shape& x, const Shape& w, Shape y, const Params& params,
                      ConvolutionKind kind)
      : kind(kind),
        output(std::move(y)),
        sides(slides(x, w[1], w[2], params)),
        taps(w[1] * w[2]),
        channels(x[3]),
        tap_stride(w[3]) {
    const bool depthwise = kind == ConvolutionKind::depthwise;
    groups = depthwise ? channels : params.integer("groups");
    depth = depthwise ? 1 : w[3];
    filter_stride = depthwise ? 1 : taps * w[3];
  }
  ConvolutionGeometry(const Call& call, ConvolutionKind kind)
      : ConvolutionGeometry(call.inputs[0].shape(), call.inputs[1].shape(), call.outputs[0].shape,
                            call.params, kind) {}

  int64_t pixels() const { return output[0] * output[1] * output[2]; }
  int64_t group_filters() const { return output[3] / groups; }
  Pixel pixel(int64_t number) const { return pixel_at(output, number * output[3]); }

  // The flat index of the first channel of the input pixel that a tap joins to an output pixel.
  // Nothing if the tap is on padding.
  std::optional<int64_t> source(const Pixel& out, int64_t tap) const {
    return source(out, tap / sides[1].taps, tap % sides[1].taps);
  }
  // The tap may lie outside the window.
  std::optional<int64_t> source(const Pixel& out, int64_t tap_y, int64_t tap_x) const {
    const auto& [rows, columns] = sides;
    const int64_t y = position(rows, out.y, tap_y);
    const int64_t x = position(columns, out.x, tap_x);
    if (!rows.inside(y) || !columns.inside(x)) return std::nullopt;
    return ((out.batch * rows.input + y) * columns.input + x) * channels;
  }

  int64_t position(const Slide& slide, int64_t out, int64_t tap) const {
    if (kind != ConvolutionKind::transposed) return slide.position(out, tap);
    const int64_t offset = out + slide.before - tap * slide.dilation;
    return offset % slide.stride == 0 ? offset / slide.stride : -1;
  }

  ConvolutionKind kind;
  Shape output;
  std::array<Slide, 2> sides;
  int64_t taps, channels, tap_stride;
  int64_t groups = 0, depth = 0, filter_stride = 0;
};

}  // namespace assay
