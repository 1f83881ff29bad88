#include <algorithm>
#include <array>

#include "reference/draws/draws.h"
#include "reference/window.h"

namespace assay {
namespace {

using Slides = std::array<Slide, 2>;
const std::array<std::string, 2> side_names{"height", "width"};

enum class Layer : uint8_t { convolution, transposed, pooling };

// Stands for a stride as long as the window.
constexpr int64_t tiling = -1;

// Most layers have one value for the height and the width.
std::array<int64_t, 2> draw_pair(Draw& draw, const std::string& name,
                                 const std::vector<int64_t>& values) {
  const int64_t down = draw.one_of(name, values);
  if (!draw.one_in(name + " differs", 6)) return {down, down};
  return {down, draw.one_of(name + " across", values)};
}

std::array<int64_t, 2> draw_taps(Draw& draw, Layer layer) {
  constexpr int64_t any = 0;
  std::vector<int64_t> taps{3, 3, 3, 3, 3, 3, 3, 3, 3, 1, 1, 2, 4, 5, 5, 7, any, any};
  if (layer == Layer::convolution) taps.insert(taps.end(), {1, 1, 1, 3, 5, 7});
  if (layer != Layer::convolution) taps.insert(taps.end(), {2, 2, 2, 2, 4});
  std::array<int64_t, 2> drawn = draw_pair(draw, "window", taps);
  for (int64_t& side : drawn) {
    if (side == any) side = std::max<int64_t>(draw.size("taps", Extent::side), 1);
  }
  return drawn;
}

enum Padding : uint8_t { same, none, same_for_stride, full, even, uneven, some_edges };

void draw_padding(Draw& draw, Slides& sides) {
  const std::vector<int64_t> amounts{1, 1, 1, 0, 0, 0, 2, 2, 3, 3, 4, 5, 7, 8, 12};
  const int64_t padding =
      draw.one_of("padding", {same, same, same, same, same, none, none, none, none, same_for_stride,
                              same_for_stride, full, even, even, uneven, some_edges, some_edges});
  for (size_t side = 0; side < sides.size(); ++side) {
    Slide& slide = sides[side];
    int64_t total = 0;
    if (padding == same) total = slide.span() - 1;
    if (padding == same_for_stride) total = std::max<int64_t>(slide.span() - slide.stride, 0);
    if (padding == full) total = 2 * (slide.span() - 1);
    if (padding == even) total = 2 * draw.one_of("pad", amounts);
    slide.before = total / 2;
    slide.after = total - slide.before;
    if (padding == some_edges) {
      // A bit for each of the top, the bottom, the left and the right.
      const int64_t edges = draw.one_of("padded edges", {10, 10, 5, 1, 2, 4, 8, 3, 12, 6, 9});
      const int64_t amount = draw.one_of("pad of those", {1, 1, 1, 2, 3, 7});
      slide.before = amount * (edges >> (2 * side) & 1);
      slide.after = amount * (edges >> (2 * side + 1) & 1);
    }
    if (padding != uneven) continue;
    slide.before = draw.one_of("pad before " + side_names[side], amounts);
    slide.after = draw.one_of("pad after " + side_names[side], amounts);
  }
}

void draw_image(Draw& draw, Slides& sides, Layer layer) {
  const bool is_square = draw.one_in("square", 4);
  for (size_t side = 0; side < sides.size(); ++side) {
    Slide& slide = sides[side];
    if (layer == Layer::pooling) {
      slide.before = std::min(slide.before, slide.taps - 1);
      slide.after = std::min(slide.after, slide.taps - 1);
    }
    slide.input = draw.size(side_names[is_square ? 0 : side], Extent::side);
    const int64_t least = slide.span() - slide.before - slide.after;
    if (layer != Layer::transposed && slide.input < least) slide.input += least - 1;
  }
}

Slides draw_slides(Draw& draw, Layer layer) {
  std::vector<int64_t> usual_strides{1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4, 5, tiling};
  if (layer == Layer::convolution) usual_strides.insert(usual_strides.end(), {1, 1, 1, 1});
  if (layer != Layer::convolution) usual_strides.insert(usual_strides.end(), {2, tiling, tiling});
  const auto taps = draw_taps(draw, layer);
  const auto strides = draw_pair(draw, "stride", usual_strides);
  const auto dilations = draw_pair(draw, "dilation", {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                      1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 6, 12});
  Slides sides{};
  for (size_t side = 0; side < sides.size(); ++side) {
    sides[side].taps = taps[side];
    sides[side].stride = strides[side] == tiling ? taps[side] : strides[side];
    sides[side].dilation = dilations[side];
  }
  draw_padding(draw, sides);
  draw_image(draw, sides, layer);
  // That is how models of sound and text have their layers.
  if (draw.one_in("one row", 14)) sides[0] = {.input = 1, .taps = 1, .stride = 1, .dilation = 1};
  return sides;
}

// Sets the parameters, and gives the shape of x.
Shape set_slides(Draw& draw, const Slides& sides, int64_t channels) {
  const auto& [rows, columns] = sides;
  draw.set("stride", {rows.stride, columns.stride});
  draw.set("dilation", {rows.dilation, columns.dilation});
  draw.set("pad", {rows.before, columns.before, rows.after, columns.after});
  return {draw.size("batch", Extent::batch), rows.input, columns.input, channels};
}

int64_t draw_multiplier(Draw& draw) {
  return usual_or_any(draw, "multiplier", {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 8, 16}, 9);
}

void draw_filters(Draw& draw, const Slides& sides) {
  constexpr int64_t depthwise = 0;
  int64_t groups = 1;
  if (draw.one_in("grouped", 4))
    groups = usual_or_any(draw, "groups", {2, 2, 3, 4, 8, 32, depthwise}, 7);
  int64_t depth = 1;
  int64_t group_filters = 1;
  if (groups == depthwise) {
    groups = draw.size("depthwise channels", Extent::channels);
    group_filters = draw_multiplier(draw);
  } else {
    depth = draw.size("channels", Extent::channels);
    group_filters = draw.size("filters", Extent::channels);
  }
  const int64_t filters = groups * group_filters;
  draw.set("groups", {groups});
  draw.outline.inputs = {set_slides(draw, sides, groups * depth),
                         {filters, sides[0].taps, sides[1].taps, depth},
                         {filters}};
  draw_clamp(draw);
}

}  // namespace

void draw_conv2d(Draw& draw) { draw_filters(draw, draw_slides(draw, Layer::convolution)); }

void draw_conv2d_transpose(Draw& draw) {
  const Slides sides = draw_slides(draw, Layer::transposed);
  draw_filters(draw, sides);
  const auto extra = draw_pair(draw, "output_pad", {0, 0, 0, 0, 0, 1, 1, 1, 2, 3});
  draw.set("output_pad", {extra[0], extra[1]});
  // The oracle tries every tap on each pixel of the output, and a kernel on each of the input.
  double enlargement = 1;
  for (const Slide& slide : sides) {
    const auto input = static_cast<double>(std::max<int64_t>(slide.input, 1));
    enlargement *= static_cast<double>(slide.stride) + static_cast<double>(slide.span()) / input;
  }
  draw.outline.oracle_effort = 1.5 + enlargement / 8;
}

void draw_depthwise_conv2d(Draw& draw) {
  draw.outline.oracle_effort = 1.5;
  const Slides sides = draw_slides(draw, Layer::convolution);
  const int64_t channels = draw.size("channels", Extent::channels);
  const int64_t filters = channels * draw_multiplier(draw);
  draw.outline.inputs = {
      set_slides(draw, sides, channels), {1, sides[0].taps, sides[1].taps, filters}, {filters}};
  draw_clamp(draw);
}

void draw_pooling(Draw& draw) {
  Slides sides{};
  if (draw.one_in("global", 7)) {
    for (size_t side = 0; side < sides.size(); ++side) {
      const int64_t length = draw.size(side_names[side], Extent::side);
      sides[side] = {.input = length, .taps = length, .stride = 1, .dilation = 1};
    }
  } else {
    sides = draw_slides(draw, Layer::pooling);
  }
  draw.set("window", {sides[0].taps, sides[1].taps});
  draw.outline.inputs = {set_slides(draw, sides, draw.size("channels", Extent::channels))};
  draw.outline.may_requantize = true;
}

}  // namespace assay
