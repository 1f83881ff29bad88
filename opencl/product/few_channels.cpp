// The host side of few_channels.cl.
#include "opencl/common/divisor.h"
#include "opencl/layer/finish.h"
#include "opencl/layer/variants.h"
#include "opencl/product/slide.h"
#include "opencl/product/tensor_cores.h"

namespace assay::opencl {
namespace {

constexpr int64_t most_channels = 63;
constexpr int64_t most_taps = 15;  // along one axis, so that a bit of 16 is never a tap's
constexpr int64_t step_depth = 32;
constexpr int64_t warp_pixels = 32;
constexpr int64_t group_warps = 4;
constexpr int32_t no_tap = 1 << most_taps;

// These two are Slide and Shape in few_channels.cl.
struct Axis {
  Divisor outputs;
  int32_t inputs;
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t before;
  int32_t unused = 0;
};

struct Shape {
  Axis x;
  Axis y;
  Divisor group_blocks;
  Divisor blocks;
  int32_t pixels;
  int32_t steps;
  int32_t channels;
  int32_t group_channels;
  int32_t filters;
  int32_t group_filters;
};

// Neighbouring elements of a patch that one load takes.
struct Run {
  int32_t offset = 0;
  int32_t tap_bits = no_tap;
};

Axis axis_of(const Call& call, int axis) {
  const Slide slide = forward_slide(call, axis);
  narrowed(slide.outputs * slide.stride + slide.taps * slide.dilation + slide.before);
  return {Divisor(slide.outputs),   narrowed(call.input(0).dim(1 + axis)),
          narrowed(slide.taps),     narrowed(slide.stride),
          narrowed(slide.dilation), narrowed(slide.before)};
}

Shape shape_of(const Call& call, int64_t block_filters) {
  const Tensor w = call.input(1);
  const int64_t groups = call.integer("groups");
  const int64_t group_blocks = divide_up(w.dim(0) / groups, block_filters);
  return {.x = axis_of(call, 1),
          .y = axis_of(call, 0),
          .group_blocks = Divisor(group_blocks),
          .blocks = Divisor(narrowed(groups * group_blocks)),
          .pixels = narrowed(call.output().size(0, 3)),
          .steps = narrowed(divide_up(w.size(1, 4), step_depth)),
          .channels = narrowed(call.input(0).dim(3)),
          .group_channels = narrowed(w.dim(3)),
          .filters = narrowed(w.dim(0)),
          .group_filters = narrowed(w.dim(0) / groups)};
}

// Narrower blocks where a group has few filters, or the device would have few warps.
int64_t fragments_for(const Call& call) {
  if (call.tuning(0) != 0) return call.tuning(0) / 8;
  const int64_t filters = call.input(1).dim(0) / call.integer("groups");
  if (filters <= 16) return 2;
  const bool fills_wide_blocks = round_up(filters, 64) == round_up(filters, 32);
  const int64_t wide_warps = call.output().size() / (warp_pixels * 64);
  return fills_wide_blocks && wide_warps >= 8 * device_of(call).compute_units ? 8 : 4;
}

int64_t run_for(const Shape& shape) {
  for (const int64_t run : {8, 2}) {
    if (shape.group_channels % run == 0) return run;
  }
  return 1;
}

std::vector<Run> runs_of(const Shape& shape) {
  const int64_t run = run_for(shape);
  std::vector<Run> runs;
  for (int64_t y = 0; y < shape.y.taps; ++y) {
    for (int64_t x = 0; x < shape.x.taps; ++x) {
      const int64_t pixel = narrowed(y * shape.y.dilation * shape.x.inputs + x * shape.x.dilation);
      for (int64_t channel = 0; channel < shape.group_channels; channel += run) {
        runs.push_back({narrowed(pixel * shape.channels + channel), 1 << x | 1 << (16 + y)});
      }
    }
  }
  runs.resize((shape.steps + 1) * step_depth / run);
  return runs;
}

// As [block, step, fragment, lane, 8]. A lane's two sums of each of `span / 2` fragments then
// belong to `span` neighbouring filters.
std::vector<uint16_t> packed_filters(const Call& call, const Shape& shape, int64_t fragments,
                                     int64_t span) {
  const Tensor w = call.input(1);
  const int64_t depth = w.size(1, 4);
  std::vector<uint16_t> filters(w.size());
  read(call, w, filters.data(), filters.size() * sizeof(uint16_t));
  const int64_t block_filters = 8 * fragments;
  std::vector<uint16_t> packed(shape.blocks.value * shape.steps * block_filters * step_depth);
  for (int64_t filter = 0; filter < shape.filters; ++filter) {
    const int64_t in_group = filter % shape.group_filters;
    const int64_t block =
        filter / shape.group_filters * shape.group_blocks.value + in_group / block_filters;
    const int64_t fragment =
        in_group % block_filters / (4 * span) * (span / 2) + in_group % span / 2;
    const int64_t column = in_group / span % 4 * 2 + in_group % 2;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t step = block * shape.steps + k / step_depth;
      const int64_t line = step * block_filters + 8 * fragment + column;
      packed[line * step_depth + k % step_depth] = filters[filter * depth + k];
    }
  }
  return packed;
}

auto prepare(const Call& call) {
  require_tensor_cores(call, /*hopper=*/false);
  require_16_bits_throughout(call);
  const Tensor w = call.input(1);
  require(w.size() > 0 && call.output().size() > 0, "takes no empty tensor");
  require(w.dim(3) <= most_channels, "made for groups of fewer than 64 channels");
  require(w.dim(1) <= most_taps && w.dim(2) <= most_taps, "takes windows up to 15 by 15");
  require(w.raw().constant != 0, "needs constant weights");

  const int64_t fragments = fragments_for(call);
  const int64_t span = std::min<int64_t>(2 * fragments, 8);
  const Shape shape = shape_of(call, 8 * fragments);
  Finish finish = finish_of(call);
  finish.aligned = shape.group_filters % span == 0;
  const Buffer filters(call, packed_filters(call, shape, fragments, span));
  const Buffer runs(call, runs_of(shape));
  const Program program = {"product/few_channels.cl",
                           {{"A_STORAGE", finish.storage},
                            {"FRAGMENTS", fragments},
                            {"SPAN", span},
                            {"RUN", run_for(shape)}}};
  const Kernel kernel(call, program, "convolve_few_channels", {32 * group_warps});
  const int64_t warps = narrowed(divide_up(shape.pixels, warp_pixels) * shape.blocks.value);
  return [=](const Call& each_run) {
    kernel(each_run, {divide_up(warps, group_warps)}, each_run.input(0), bias_of(each_run),
           each_run.output(), filters, runs, shape, finish);
  };
}

}  // namespace

void add_few_channels(plugin::Plugin& plugin) {
  plugin::Description description =
      describe("conv2d_few_channels", "conv2d", plugin::dtypes(ASSAY_F16, ASSAY_BF16));
  description.alignment = 16;
  description.tunables = {{"filters", {0, 32, 64}}};
  plugin.add(description, fitted(prepare));
}

}  // namespace assay::opencl
