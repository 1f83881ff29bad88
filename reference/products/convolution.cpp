#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "framework/op/block.h"
#include "framework/support/text.h"
#include "framework/tensor/stretch.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/products/convolution_geometry.h"
#include "reference/products/dot_product.h"
#include "reference/products/product_sums.h"
#include "reference/products/winograd.h"
#include "reference/sums.h"
#include "reference/window.h"

namespace assay {
namespace {

using Kind = ConvolutionKind;
using Geometry = ConvolutionGeometry;

std::array<Slide, 2> resolve_slides(const Signature& signature) {
  const TensorType& w = signature.inputs[1];
  require_rank(w, "w", 4);
  check_window(signature, w.shape[1], w.shape[2]);
  return slides(signature.inputs[0].shape, w.shape[1], w.shape[2], signature.params);
}

void check_groups(const Signature& signature) {
  const int64_t channels = signature.inputs[0].shape[3];
  const Shape& w = signature.inputs[1].shape;
  require_range(signature.params, "groups", 1, largest_window);
  const int64_t groups = signature.params.integer("groups");
  if (channels != checked_multiply(w[3], groups)) {
    refuse("x has {} channels, but w[O,H,W,I] = {} with groups={} takes {}", channels,
           shape_text(w), groups, w[3] * groups);
  }
  if (w[0] % groups != 0) refuse("groups={} does not divide w's {} output channels", groups, w[0]);
}

void resolve_forward(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  check_groups(signature);
  resolve_layer(signature, {signature.inputs[0].shape[0], place_count(rows), place_count(columns),
                            signature.inputs[1].shape[0]});
}

void resolve_depthwise(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  const Shape& x = signature.inputs[0].shape;
  const Shape& w = signature.inputs[1].shape;
  const bool is_multiple = x[3] == 0 ? w[3] == 0 : w[3] % x[3] == 0;
  if (w[0] != 1 || !is_multiple) {
    refuse("w is {}; it must be [1,H,W,a multiple of x's {} channels]", shape_text(w), x[3]);
  }
  resolve_layer(signature, {x[0], place_count(rows), place_count(columns), w[3]});
}

int64_t transposed_size(const Slide& slide, int64_t output_pad) {
  if (slide.input == 0) refuse("x needs a height and a width of at least 1");
  const int64_t full = (slide.input - 1) * slide.stride + slide.span() + output_pad;
  if (slide.before + slide.after >= full) {
    refuse("pad removes {} from a side of only {}", slide.before + slide.after, full);
  }
  return full - slide.before - slide.after;
}

void resolve_transposed(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  check_groups(signature);
  require_range(signature.params, "output_pad", 0, largest_window);
  const std::vector<int64_t>& extra = signature.params.integers("output_pad");
  resolve_layer(signature, {signature.inputs[0].shape[0], transposed_size(rows, extra[0]),
                            transposed_size(columns, extra[1]), signature.inputs[1].shape[0]});
}

Oracle convolve(const Call& call, Kind kind) {
  const Geometry geometry(call, kind);
  return [geometry, x = Reals(call.inputs[0]), w = Reals(call.inputs[1]), finish = Epilogue(call),
          arithmetic = call.arithmetic,
          winograd = WinogradErrors(call, geometry)](size_t, int64_t index) mutable {
    const Pixel out = pixel_at(geometry.output, index);
    const int64_t depth = geometry.depth;
    const int64_t first_channel = out.channel / geometry.group_filters() * depth;
    Sum sum(arithmetic);
    // A kernel may skip a tap that has no input, or multiply its weights by zeros. That matters
    // only if one of them is not finite.
    bool unsure = false;
    // Without input channels there is no term, however large the window.
    for (int64_t tap = 0; depth > 0 && tap < geometry.taps; ++tap) {
      const int64_t weights = out.channel * geometry.filter_stride + tap * geometry.tap_stride;
      if (const std::optional<int64_t> source = geometry.source(out, tap)) {
        const int64_t values = *source + first_channel;
        for (int64_t k = 0; k < depth; ++k) sum.add(x[values + k] * w[weights + k]);
      } else {
        for (int64_t k = 0; k < depth; ++k) unsure = unsure || !std::isfinite(w[weights + k]);
      }
    }
    Bounded error = winograd.at(index / geometry.output[3], out.channel);
    error.may_overflow = error.may_overflow || unsure;
    return finish(sum, out.channel, error);
  };
}

// A line for each output pixel: its group's channels under each tap in turn, and 0 on padding.
LineReader patches(const Geometry& geometry, const Tensor& x, int64_t group) {
  return [&geometry, &x, group](Range pixels, Range terms, std::span<double> values) {
    const int64_t depth = geometry.depth;
    for (int64_t line = 0; line < pixels.count; ++line) {
      const Pixel out = geometry.pixel(pixels.first + line);
      for (int64_t done = 0; done < terms.count;) {
        const int64_t channel = (terms.first + done) % depth;
        const int64_t count = std::min(terms.count - done, depth - channel);
        const std::span<double> part = values.subspan(line * terms.count + done, count);
        if (const std::optional<int64_t> source =
                geometry.source(out, (terms.first + done) / depth)) {
          read_reals(x, *source + group * depth + channel, part);
        } else {
          std::ranges::fill(part, 0);
        }
        done += count;
      }
    }
  };
}

// A tap on padding gives no term.
std::vector<int64_t> term_counts(const Geometry& geometry, Range pixels) {
  std::vector<int64_t> counts(pixels.count);
  for (int64_t line = 0; line < pixels.count; ++line) {
    const Pixel out = geometry.pixel(pixels.first + line);
    for (int64_t tap = 0; tap < geometry.taps; ++tap) {
      if (geometry.source(out, tap)) counts[line] += geometry.depth;
    }
  }
  return counts;
}

// Each group is a product of its patches and its filters.
BlockOracle product_blocks(const Call& call, const Geometry& geometry) {
  const Tiles tiles(geometry.groups, geometry.pixels(), geometry.group_filters());
  const WinogradErrors of_any_block(call, geometry);
  const auto compute = [=, finish = Epilogue(call)](int64_t number, Block& block) {
    WinogradErrors winograd = of_any_block;
    const Tiles::Tile tile = tiles[number];
    const Range filters{tile.matrix * geometry.group_filters() + tile.columns.first,
                        tile.columns.count};
    const ProductSums sums(patches(geometry, call.inputs[0], tile.matrix), tile.rows,
                           tensor_lines(call.inputs[1], 0, geometry.filter_stride, 1), filters,
                           geometry.filter_stride);
    const std::vector<int64_t> counts = term_counts(geometry, tile.rows);
    place(block, {.first = tile.rows.first * geometry.output[3] + filters.first,
                  .rows = tile.rows.count,
                  .length = filters.count,
                  .stride = geometry.output[3]});
    set_elements(block, [&](int64_t row, int64_t column) {
      Sum::Totals terms = sums.at(row, column);
      terms.zeros = std::max<int64_t>(terms.zeros - (terms.count - counts[row]), 0);
      terms.count = counts[row];
      const int64_t filter = filters.first + column;
      return finish(Sum(call.arithmetic, terms), filter,
                    winograd.at(tile.rows.first + row, filter));
    });
  };
  return {tiles.count(), compute};
}

// All the channels of a pixel are summed side by side.
BlockOracle depthwise_blocks(const Call& call, const Geometry& geometry) {
  const int64_t filters = geometry.output[3];
  const int64_t block_pixels = std::max<int64_t>(1, 4096 / filters);
  std::vector<double> weights(call.inputs[1].size());
  read_reals(call.inputs[1], 0, weights);
  const WinogradErrors of_any_block(call, geometry);
  const auto compute = [=, finish = Epilogue(call)](int64_t number, Block& block) {
    WinogradErrors winograd = of_any_block;
    const int64_t first = number * block_pixels;
    const int64_t count = std::min(block_pixels, geometry.pixels() - first);
    const int64_t multiplier = geometry.group_filters();
    place(block, {.first = first * filters, .length = count * filters});
    std::vector<double> x(geometry.channels);
    std::vector<Sum> sums;
    for (int64_t pixel = 0; pixel < count; ++pixel) {
      const Pixel out = geometry.pixel(first + pixel);
      sums.assign(filters, Sum(call.arithmetic));
      for (int64_t tap = 0; tap < geometry.taps; ++tap) {
        const std::optional<int64_t> source = geometry.source(out, tap);
        if (!source) continue;
        read_reals(call.inputs[0], *source, x);
        int64_t filter = 0;
        for (const double value : x) {
          for (const int64_t end = filter + multiplier; filter < end; ++filter) {
            sums[filter].add(value * weights[tap * filters + filter]);
          }
        }
      }
      for (int64_t filter = 0; filter < filters; ++filter) {
        block.elements[pixel * filters + filter] =
            finish(sums[filter], filter, winograd.at(first + pixel, filter));
      }
    }
  };
  return {(geometry.pixels() + block_pixels - 1) / block_pixels, compute};
}

BlockOracle convolution_blocks(const Call& call, Kind kind) {
  // Only the plain oracle knows what a weight that is not finite may do on padding.
  if (call.inputs[1].size() == 0 || !is_finite(call.inputs[1])) return {};
  const Geometry geometry(call, kind);
  return kind == Kind::depthwise ? depthwise_blocks(call, geometry)
                                 : product_blocks(call, geometry);
}

// A transposed convolution's window slides over y, and takes one place for each pixel of x.
Cost convolution_cost(Kind kind, const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const Shape& w = signature.inputs[1].shape;
  const Shape& y = signature.outputs[0].shape;
  const bool transposed = kind == Kind::transposed;
  const Shape& places = transposed ? x : y;
  const auto [rows, columns] = slides(transposed ? y : x, w[1], w[2], signature.params);
  Cost cost = layer_cost(signature, 1.0 * places[0] * places[1] * places[2]);
  if (cost.flops == 0) return cost;
  const double inside = share_inside(rows, places[1]) * share_inside(columns, places[2]);
  cost.avoidable_flops = cost.flops * (1 - inside);
  if (!transposed) cost.bytes -= unread_bytes(signature, {rows, columns});
  return cost;
}

Sums convolution_sums(Kind kind, const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  Geometry geometry(x, signature.inputs[1].shape, signature.outputs[0].shape, signature.params,
                    kind);
  if (kind == Kind::transposed) {
    for (Slide& side : geometry.sides) side.dilation /= std::gcd(side.dilation, side.stride);
  }
  return within_clamp(window_sums(x, geometry.sides, geometry.depth), signature.params);
}

Op convolution(Kind kind, Op op) {
  std::vector<Param> params = window_params();
  if (kind != Kind::depthwise) {
    params.push_back(integer_param("groups", "1", "independent groups of channels"));
  }
  params.push_back(clamp_param());
  if (kind == Kind::transposed) {
    params.push_back(integer_param("output_pad", "0,0", "more rows and columns at the end", 2));
  }
  op.params = std::move(params);
  const int channel_axis_of_weights = kind == Kind::depthwise ? 3 : 0;
  op.inputs = layer_inputs(channel_axis_of_weights);
  op.dtypes = float_dtypes + q8_dtypes;
  op.fills = dot_product_fills();
  op.oracle = [kind](const Call& call) { return convolve(call, kind); };
  op.block_oracle = [kind](const Call& call) { return convolution_blocks(call, kind); };
  op.cost = [kind](const Signature& signature) { return convolution_cost(kind, signature); };
  op.sums = [kind](const Signature& signature) { return convolution_sums(kind, signature); };
  op.contract_words = product_words();
  op.contract_words.rounding_points.push_back(RoundingPoint::transforms);
  op.contract_words.winograd = true;
  op.family = "convolution";
  op.bound = layer_bound() +
             " Where a weight that is not finite meets padding, skipping the tap and multiplying "
             "by 0 are both accepted. A kernel with slack may transform its operands, as an FFT "
             "does, so for it Σ|terms| counts as at least max|x|·Σ|w| / 32.";
  return op;
}

}  // namespace

void add_convolution_ops(Catalogue& catalogue) {
  Op forward{
      .name = "conv2d",
      .summary = "Convolves x[N, H, W, C] with w[O, KH, KW, C/groups], adds bias[O] and clamps.",
      .example = "conv2d f32:1x9x7x5 f32:6x3x3x5 f32:6 stride=2,1 pad=1",
      .resolve = resolve_forward,
      .benchmarks = {"conv2d {dtype}:1x28x28x64 {dtype}:64x3x3x64 {bias}:64 pad=1"},
      .draw = draw_conv2d,
  };
  Op transposed{
      .name = "conv2d_transpose",
      .summary =
          "Adds each pixel of x times w[O, KH, KW, C/groups] into y at pixel * stride + tap * "
          "dilation - pad, then adds bias[O] and clamps.",
      .example = "conv2d_transpose f32:1x5x4x3 f32:6x3x3x3 f32:6 stride=2 pad=1",
      .resolve = resolve_transposed,
      .benchmarks = {"conv2d_transpose {dtype}:1x28x28x64 {dtype}:32x2x2x64 {bias}:32 stride=2"},
      .draw = draw_conv2d_transpose,
  };
  Op depthwise{
      .name = "depthwise_conv2d",
      .summary =
          "Convolves each channel c of x with its own filters, w[1, KH, KW, c * multiplier + m], "
          "adds the bias and clamps.",
      .example = "depthwise_conv2d f32:1x9x7x5 f32:1x3x3x10 f32:10 pad=1",
      .resolve = resolve_depthwise,
      .benchmarks = {"depthwise_conv2d {dtype}:1x56x56x128 {dtype}:1x3x3x128 {bias}:128 pad=1"},
      .draw = draw_depthwise_conv2d,
  };
  catalogue.add(convolution(Kind::forward, std::move(forward)));
  catalogue.add(convolution(Kind::transposed, std::move(transposed)));
  catalogue.add(convolution(Kind::depthwise, std::move(depthwise)));
}

}  // namespace assay
